#include "Rules/Keys/Aliasing.h"

#include "IR/Walk.h"
#include "Support/Text.h"

#include <map>
#include <set>

namespace ckpt {
namespace {

/// The bytes that some tensor reads, with its view if it is in a state dict or model.
struct Reach {
  uint64_t begin, end;
  std::optional<View> view;
  auto operator<=>(const Reach &) const = default;
};

/// Adds those views of one storage that overlap a tensor which is not tied to them.
void findOverlapping(std::vector<Reach> &reaches, std::set<View> &overlapping) {
  llvm::sort(reaches);
  reaches.erase(llvm::unique(reaches), reaches.end());
  uint64_t reached = 0;
  for (auto [index, reach] : llvm::enumerate(reaches)) {
    if (reach.view && (reach.begin < reached ||
                       (index + 1 < reaches.size() && reaches[index + 1].begin < reach.end)))
      overlapping.insert(*reach.view);
    reached = std::max(reached, reach.end);
  }
}

/// Calls `visit` on each entry whose elements a change copies. A tie in a module is one parameter
/// in two places, which even a new view of the same elements ends.
void forEachUntied(const SpaceEdit &edit,
                   function_ref<void(const KeyChange &, const KeyEntry &, bool copies)> visit) {
  for (const KeyChange &change : edit.changes)
    for (size_t position : change.inputs) {
      const KeyEntry &entry = edit.space->entries[position];
      Tensor *input = tensorOf(entry.value);
      Tensor *output =
          change.outputs.empty() || change.adds ? nullptr : tensorOf(change.outputs[0].value);
      if (!input || !output || input == output || !input->storage() || input->elementCount() == 0)
        continue;
      if (bool copies = input->storage() != output->storage(); copies || edit.space->isModule())
        visit(change, entry, copies);
    }
}

} // namespace

View viewOf(const Tensor &tensor) {
  return {tensor.storage(),     tensor.dtype,     tensor.offset,  tensor.shape.vec(),
          tensor.strides.vec(), tensor.conjugate, tensor.negative};
}

Error checkAliasing(PassReporter &reporter, ArrayRef<SpaceEdit> edits) {
  struct Untied {
    const KeyChange *change;
    Node *owner;
    const KeyEntry *entry;
  };
  std::map<View, Untied> untied;
  std::vector<Untied> copied;
  llvm::DenseSet<const KeyEntry *> matched;
  for (const SpaceEdit &edit : edits)
    forEachUntied(edit, [&](const KeyChange &change, const KeyEntry &entry, bool copies) {
      Untied found{&change, edit.space->owner, &entry};
      untied.try_emplace(viewOf(*tensorOf(entry.value)), found);
      matched.insert(&entry);
      if (copies)
        copied.push_back(found);
    });
  if (untied.empty())
    return Error::success();

  llvm::DenseSet<Tensor *> inSpaces;
  for (const SpaceEdit &edit : edits)
    for (const KeyEntry &entry : edit.space->entries) {
      Tensor *tensor = tensorOf(entry.value);
      inSpaces.insert(tensor);
      auto tie = tensor && !matched.contains(&entry) ? untied.find(viewOf(*tensor)) : untied.end();
      if (tie == untied.end())
        continue;
      StringRef edited = tie->second.entry->key;
      reporter.line = tie->second.change->line;
      TRY(reporter.refuse(
          formatted("{0} is tied to {1}, which the rule does not edit; match both in "
                    "one statement, or untie them with --accept={2}",
                    quote(edited), quote(entry.key), reporter.pass),
          edit.space->owner, edited));
    }
  if (copied.empty())
    return Error::success();

  llvm::DenseMap<Storage *, std::vector<Reach>> sharers;
  for (const Untied &copy : copied)
    sharers[tensorOf(copy.entry->value)->storage()];
  for (Tensor *tensor : collect<Tensor>(reporter.workspace.graph))
    if (auto found = sharers.find(tensor->storage());
        found != sharers.end() && tensor->elementCount() > 0)
      found->second.push_back(
          {tensor->reach().begin, tensor->reach().end,
           inSpaces.contains(tensor) ? std::optional(viewOf(*tensor)) : std::nullopt});
  std::set<View> overlapping;
  for (auto &[storage, reaches] : sharers)
    findOverlapping(reaches, overlapping);
  for (auto [change, owner, entry] : copied)
    if (overlapping.contains(viewOf(*tensorOf(entry->value)))) {
      reporter.line = change->line;
      TRY(reporter.refuse(
          "the edited tensor is a copy, and no longer shares its elements with another", owner,
          entry->key));
    }
  return Error::success();
}

} // namespace ckpt
