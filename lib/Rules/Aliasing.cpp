#include "Rules/Aliasing.h"

#include "IR/Walk.h"
#include "Support/Text.h"

namespace ckpt {
namespace {

bool overlap(const Tensor &a, const Tensor &b) {
  return b.elementCount() > 0 && a.reach().first < b.reach().second &&
         b.reach().first < a.reach().second;
}

/// Calls `visit` on each entry whose elements a change copies. A tie in a module is one parameter
/// in two places, which even a new view of the same elements ends.
void forEachUntied(const SpaceEdit &edit,
                   function_ref<void(const KeyEntry &, Tensor &, bool copies)> visit) {
  for (const KeyChange &change : edit.changes)
    for (size_t position : change.inputs) {
      const KeyEntry &entry = edit.space->entries[position];
      Tensor *input = tensorOf(entry.value);
      Tensor *output =
          change.outputs.empty() || change.adds ? nullptr : tensorOf(change.outputs[0].value);
      if (!input || !output || input == output || !input->storage() || input->elementCount() == 0)
        continue;
      if (bool copies = input->storage() != output->storage(); copies || edit.space->isModule())
        visit(entry, *input, copies);
    }
}

} // namespace

View viewOf(const Tensor &tensor) {
  return {tensor.storage(),     tensor.dtype,     tensor.offset,  tensor.shape.vec(),
          tensor.strides.vec(), tensor.conjugate, tensor.negative};
}

Error checkAliasing(Voice &voice, ArrayRef<SpaceEdit> edits) {
  std::map<View, StringRef> untied;
  llvm::DenseSet<const KeyEntry *> matched;
  llvm::DenseSet<Tensor *> inSpaces;
  for (const SpaceEdit &edit : edits)
    forEachUntied(edit, [&](const KeyEntry &entry, Tensor &tensor, bool) {
      untied.try_emplace(viewOf(tensor), entry.key);
      matched.insert(&entry);
    });
  if (untied.empty())
    return Error::success();

  for (const SpaceEdit &edit : edits)
    for (const KeyEntry &entry : edit.space->entries) {
      Tensor *tensor = tensorOf(entry.value);
      inSpaces.insert(tensor);
      if (auto twin =
              tensor && !matched.contains(&entry) ? untied.find(viewOf(*tensor)) : untied.end();
          twin != untied.end())
        TRY(voice.refuse(formatted("{0} is tied to {1}, which the rule does not edit; match both "
                                   "in one statement, or untie them with --accept={2}",
                                   quote(twin->second), quote(entry.key), voice.pass),
                         edit.space->owner, twin->second));
    }

  llvm::DenseMap<Storage *, SmallVector<Tensor *, 1>> sharers;
  for (Tensor *tensor : collect<Tensor>(voice.workspace.graph))
    sharers[tensor->storage()].push_back(tensor);
  SmallVector<std::pair<Node *, StringRef>> parted;
  for (const SpaceEdit &edit : edits)
    forEachUntied(edit, [&](const KeyEntry &entry, Tensor &tensor, bool copies) {
      auto losesIt = [&](Tensor *other) {
        return overlap(tensor, *other) &&
               !(inSpaces.contains(other) && viewOf(*other) == viewOf(tensor));
      };
      if (copies && llvm::any_of(sharers[tensor.storage()], losesIt))
        parted.emplace_back(edit.space->owner, entry.key);
    });
  for (auto [owner, key] : parted)
    TRY(voice.refuse("the edited tensor is a copy, and no longer shares its elements with another",
                     owner, key));
  return Error::success();
}

} // namespace ckpt
