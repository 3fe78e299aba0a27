#include "Rules/Keys/NearestKeys.h"

#include <algorithm>

namespace ckpt {
namespace {

constexpr size_t mostKeys = 3;
/// The edit distance takes quadratic time, so of a longer difference only the ends are compared.
constexpr size_t longestDifference = 64;
/// Wrappers put no more segments than this before a key.
constexpr size_t deepestWrapper = 4;

/// May stop counting beyond `most`, which is not 0.
size_t distanceBetween(StringRef a, StringRef b, unsigned most) {
  size_t head = std::ranges::mismatch(a, b).in1 - a.begin();
  a = a.drop_front(head);
  b = b.drop_front(head);
  size_t tail = std::mismatch(a.rbegin(), a.rend(), b.rbegin(), b.rend()).first - a.rbegin();
  a = a.drop_back(tail);
  b = b.drop_back(tail);
  auto [shorter, longer] = std::minmax({a.size(), b.size()});
  auto exact = [&](StringRef x, StringRef y) { return x.edit_distance(y, true, most); };
  if (shorter <= longestDifference)
    return exact(a, b);
  constexpr size_t end = longestDifference / 2;
  return std::max<size_t>(longer - shorter, exact(a.take_front(end), b.take_front(end)) +
                                                exact(a.take_back(end), b.take_back(end)));
}

/// A key that fits but for a prefix is the commonest near miss, so a prefix counts as one edit.
size_t distanceTo(const KeyPattern &pattern, StringRef start, StringRef key, unsigned most) {
  SmallVector<StringRef, 12> parts;
  key.split(parts, '.');
  size_t best = most, least = pattern.leastSegments();
  size_t fitting = llvm::find(parts, start) - parts.begin();
  for (size_t dropped = 0; dropped < parts.size() && best > size_t{dropped > 0}; ++dropped) {
    ArrayRef<StringRef> rest = ArrayRef(parts).drop_front(dropped);
    if (dropped > deepestWrapper && dropped != fitting && rest.size() > least + 2)
      continue;
    StringRef text = key.substr(rest.front().begin() - key.begin());
    best = std::min(best, (dropped > 0) + distanceBetween(text, pattern.resembling(rest), best));
  }
  return best;
}

} // namespace

SmallVector<StringRef> nearestKeys(const KeyPattern &pattern, ArrayRef<StringRef> keys) {
  std::string fixedStart = pattern.fixedText({}).start;
  StringRef start = StringRef(fixedStart).split('.').first;
  SmallVector<std::pair<size_t, StringRef>> nearest;
  for (StringRef key : keys) {
    size_t worst = nearest.size() < mostKeys ? INT_MAX : nearest.back().first;
    std::pair found(distanceTo(pattern, start, key, worst), key);
    if (found.first >= worst)
      continue;
    nearest.insert(llvm::upper_bound(nearest, found, llvm::less_first()), found);
    nearest.truncate(std::min(nearest.size(), mostKeys));
  }
  return llvm::to_vector(llvm::make_second_range(nearest));
}

} // namespace ckpt
