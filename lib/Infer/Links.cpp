#include "Infer/Links.h"

#include "llvm/ADT/StringExtras.h"

namespace ckpt::infer {

Link &Links::add(Link link) {
  for (Weight *weight : llvm::concat<Weight *>(link.olds, link.news)) {
    weight->isPaired = true;
    for (Weight *member : weight->members)
      member->isPaired = true;
  }
  return all.emplace_back(std::move(link));
}

std::vector<Weight *> unpaired(Weights &weights) {
  std::vector<Weight *> open;
  for (Weight &each : weights)
    if (!each.isPaired)
      open.push_back(&each);
  return open;
}

int64_t countOf(ArrayRef<int64_t> shape) {
  uint64_t count = 1;
  for (uint64_t extent : shape)
    count = llvm::SaturatingMultiply(count, extent);
  return std::min<uint64_t>(count, INT64_MAX);
}

NumberedKey NumberedKey::of(StringRef key) {
  constexpr size_t mostDigits = 9;
  NumberedKey parsed;
  for (StringRef segment : llvm::split(key, '.')) {
    StringRef stem = segment.rtrim("0123456789"), digits = segment.substr(stem.size());
    bool isNumber =
        !digits.empty() && digits.size() <= mostDigits && (digits == "0" || digits[0] != '0');
    parsed.skeleton += (isNumber ? stem.str() + numberMark : segment.str()) + '.';
    if (isNumber)
      digits.getAsInteger(10, parsed.numbers.emplace_back());
  }
  parsed.skeleton.pop_back();
  return parsed;
}

std::string NumberedKey::spell(function_ref<std::string(size_t)> textOf) const {
  std::string key;
  size_t at = 0;
  for (char c : skeleton)
    key += c == numberMark ? textOf(at++) : std::string(1, c);
  return key;
}

} // namespace ckpt::infer
