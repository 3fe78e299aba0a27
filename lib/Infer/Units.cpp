#include "Infer/Units.h"

#include "llvm/ADT/StringMap.h"

namespace ckpt::infer {

/// The path of a key's layer, and its role there. `in_proj_weight` is the weight of `in_proj`.
static std::pair<StringRef, StringRef> layerAndRole(StringRef key, const Vocabulary &vocabulary) {
  size_t leaf = key.rfind('.') + 1, last = std::max(leaf, key.rfind('_') + 1);
  for (size_t start : {leaf, last})
    if (StringRef role = vocabulary.roleOf(key.substr(start)); !role.empty())
      return {key.take_front(start ? start - 1 : 0), role};
  return {key, "weight"};
}

std::vector<Unit> unitsOf(ArrayRef<Weight *> weights, const Vocabulary &vocabulary,
                          bool countsLast) {
  std::vector<Unit> units;
  llvm::StringMap<size_t> positions;
  for (Weight *weight : weights) {
    auto [layer, role] = layerAndRole(weight->key, vocabulary);
    NumberedKey path = NumberedKey::of(layer);
    Shape block = path.numbers;
    if (!countsLast && StringRef(path.skeleton).ends_with(StringRef(&numberMark, 1)))
      block.pop_back();
    std::string general = path.spell(
        [&](size_t at) { return at < block.size() ? "#" : std::to_string(path.numbers[at]); });
    auto [known, isNew] = positions.try_emplace(general, units.size());
    if (isNew)
      units.push_back({general, vocabulary.wordsOf(general), {}});
    units[known->second].tensors[role.str()].try_emplace(block, weight);
  }
  for (Unit &unit : units)
    for (auto &blocks : llvm::make_second_range(unit.tensors)) {
      Shape least = blocks.begin()->first;
      for (const Shape &block : llvm::make_first_range(blocks))
        for (auto [low, number] : llvm::zip(least, block))
          low = std::min(low, number);
      for (const auto &[block, weight] : std::exchange(blocks, {})) {
        Shape counted;
        for (auto [low, number] : llvm::zip(least, block))
          counted.push_back(number - low);
        blocks[counted] = weight;
      }
    }
  return units;
}

} // namespace ckpt::infer
