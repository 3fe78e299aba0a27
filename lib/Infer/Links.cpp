#include "Infer/Links.h"

#include "Infer/Elements.h"

#include "llvm/ADT/MapVector.h"
#include "llvm/ADT/StringExtras.h"
#include "llvm/ADT/StringMap.h"

#include <map>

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

std::vector<Weight *> withStacks(std::vector<Weight *> weights, Weights &stacks) {
  llvm::MapVector<std::string, std::map<int64_t, Weight *>, llvm::StringMap<unsigned>> runs;
  for (Weight *weight : weights) {
    NumberedKey key = NumberedKey::of(weight->key);
    for (auto [counter, number] : llvm::enumerate(key.numbers))
      runs[static_cast<char>(counter + 1) + key.spell([&](size_t at) {
        return at == counter ? "stacked" : std::to_string(key.numbers[at]);
      })][number] = weight;
  }
  for (const auto &[key, run] : runs) {
    const Weight &first = *run.begin()->second;
    auto members = llvm::make_second_range(run);
    if (run.size() < 2 || run.rbegin()->first + 1 != std::ssize(run) ||
        llvm::any_of(members, [&](Weight *each) {
          return each->shape != first.shape || each->dtype != first.dtype;
        }))
      continue;
    Weight &stack = stacks.emplace_back(
        Weight{key.substr(1), first.shape, first.dtype, nullptr, {members.begin(), members.end()}});
    stack.shape.insert(stack.shape.begin(), std::ssize(run));
    for (Weight *member : members)
      stack.fingerprint = addFingerprints(stack.fingerprint, member->fingerprint);
    weights.push_back(&stack);
  }
  return weights;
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
