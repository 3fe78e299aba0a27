#include "Rules/Keys/KeyIndex.h"

#include "llvm/ADT/Hashing.h"
#include "llvm/ADT/StringExtras.h"

namespace ckpt {
namespace {

constexpr uint64_t anywhere = 0, atStart = 1;

/// A DenseMap keeps the highest keys for itself.
uint64_t hashAfter(uint64_t before, StringRef segment) {
  return static_cast<uint64_t>(llvm::hash_combine(before, segment)) >> 1;
}

} // namespace

void KeyIndex::add(StringRef key, uint32_t position) {
  uint64_t start = atStart;
  for (StringRef segment : llvm::split(key, '.')) {
    start = hashAfter(start, segment);
    for (uint64_t hash : {start, hashAfter(anywhere, segment)})
      if (Positions &list = lists[hash]; list.empty() || list.back() != position)
        list.push_back(position);
  }
}

KeyIndex::Positions *KeyIndex::narrowest(StringRef start, ArrayRef<std::string> others) {
  Positions *best = nullptr;
  auto consider = [&](uint64_t hash) {
    auto found = lists.find(hash);
    Positions &list = found == lists.end() ? none : found->second;
    if (!best || list.size() < best->size())
      best = &list;
  };
  if (!start.empty()) {
    uint64_t hash = atStart;
    for (StringRef segment : llvm::split(start, '.'))
      hash = hashAfter(hash, segment);
    consider(hash);
  }
  for (StringRef other : others)
    for (StringRef segment : llvm::split(other, '.'))
      consider(hashAfter(anywhere, segment));
  return best;
}

} // namespace ckpt
