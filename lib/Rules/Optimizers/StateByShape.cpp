#include "Rules/Optimizers/StateByShape.h"

#include "IR/Paths.h"

#include "llvm/ADT/SmallVectorExtras.h"

namespace ckpt {

ShapeAligner::ShapeAligner(const Workspace &workspace) {
  auto unreliable =
      llvm::map_to_vector(workspace.builtInNames("layers_with_ambiguous_buffers"), globOf);
  for (const fb::Class *facts : workspace.profiles.all().back().classes())
    for (const flatbuffers::String *name : *facts->buffers())
      if (llvm::none_of(unreliable,
                        [&](auto &glob) { return glob.match(str(facts->full_name())); }))
        bufferNames.insert(str(name));
  for (StringRef name : workspace.builtInNames("ambiguous_buffer_names"))
    bufferNames.erase(name);
}

bool ShapeAligner::canLearn(const KeySpace &space, const KeyEntry &entry) const {
  Tensor *tensor = tensorOf(entry.value);
  return tensor &&
         (tensor->dtype->isFloat() || tensor->dtype->category == DType::Category::Complex) &&
         (space.isModule() ? isa<Variable>(entry.value)
                           : !bufferNames.contains(splitKey(entry.key).second));
}

std::vector<size_t> ShapeAligner::candidates(const KeySpace &space) const {
  std::vector<size_t> found;
  llvm::DenseSet<std::pair<Storage *, int64_t>> seen;
  for (auto [position, entry] : llvm::enumerate(space.entries))
    if (Tensor *tensor = tensorOf(entry.value);
        canLearn(space, entry) &&
        (!tensor->storage() || seen.insert({tensor->storage(), tensor->offset}).second))
      found.push_back(position);
  return found;
}

bool ShapeAligner::align(Slots &slots, const KeySpace &space) const {
  std::vector<size_t> open = candidates(space);
  auto sweep = [&](auto &&order, auto &&entries, size_t Slot::*bound) {
    auto next = entries.begin();
    std::optional<size_t> group;
    for (Slot &slot : order) {
      if (std::exchange(group, slot.group) != slot.group)
        next = entries.begin();
      next = std::find_if(next, entries.end(),
                          [&](size_t at) { return canBe(slot, space.entries[at]); });
      if (next == entries.end())
        return false;
      slot.*bound = *next++;
    }
    return true;
  };
  return sweep(slots, open, &Slot::first) &&
         sweep(llvm::reverse(slots), llvm::reverse(open), &Slot::last);
}

} // namespace ckpt
