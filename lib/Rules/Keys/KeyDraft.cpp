#include "Rules/Keys/KeyDraft.h"

#include "IR/Paths.h"

#include <numeric>

namespace ckpt {

KeyDraft::KeyDraft(KeySpace space)
    : space(std::move(space)), origins(this->space.entries.size()), isGone(origins.size()) {
  std::iota(origins.begin(), origins.end(), 0);
}

std::vector<size_t> KeyDraft::inOrder(std::vector<size_t> positions) const {
  auto before = [&](size_t a, size_t b) {
    return std::pair(origins[a], a) < std::pair(origins[b], b);
  };
  if (!llvm::is_sorted(positions, before))
    llvm::sort(positions, before);
  positions.erase(llvm::unique(positions), positions.end());
  return positions;
}

std::vector<size_t> KeyDraft::all() const {
  std::vector<size_t> positions;
  for (size_t position = 0; position < isGone.size(); ++position)
    if (!isGone[position])
      positions.push_back(position);
  return inOrder(std::move(positions));
}

std::vector<size_t> KeyDraft::select(StringRef path, ArrayRef<KeyPattern> patterns,
                                     ArrayRef<Captures> bound) {
  for (; indexed < space.entries.size(); ++indexed)
    index.add(space.entries[indexed].key, indexed);
  std::vector<size_t> positions;
  for (auto [pattern, captures] : llvm::zip(patterns, bound)) {
    KeyPattern::FixedText fixed = pattern.fixedText(captures);
    KeyIndex::Positions *list = index.narrowest(joinPath(path, fixed.start), fixed.others);
    if (!list)
      return all();
    llvm::erase_if(*list, [&](uint32_t position) { return isGone[position]; });
    llvm::append_range(positions, *list);
  }
  return inOrder(std::move(positions));
}

bool KeyDraft::record(ArrayRef<KeyChange> changes) {
  for (const KeyChange &change : changes)
    for (size_t position : change.adds ? ArrayRef<size_t>() : change.inputs) {
      isGone[position] = true;
      space.forget(position);
    }
  for (const KeyChange &change : changes)
    for (const KeyEntry &output : change.outputs) {
      if (space.isModule() && isa<None>(output.value))
        continue;
      if (!space.append(output))
        return false;
      origins.push_back(origins[change.inputs[0]]);
      isGone.push_back(false);
    }
  return true;
}

} // namespace ckpt
