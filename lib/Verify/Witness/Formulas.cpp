#include "Verify/Witness/Formulas.h"

#include "llvm/ADT/StringExtras.h"
#include "llvm/ADT/StringMap.h"

namespace ckpt {
namespace {

using Dimensions = SmallVector<SmallVector<std::string>>;

/// The words of each dimension. Those of `...` are named by their order, and so are equal numbers.
Dimensions dimensionsOf(StringRef side, std::optional<size_t> rank, size_t &others) {
  std::string spaced;
  for (char letter : side)
    spaced += letter == '(' || letter == ')' || letter == '+' ? std::string{' ', letter, ' '}
                                                              : std::string{letter};
  spaced = llvm::join(llvm::split(spaced, "..."), " ... ");
  SmallVector<StringRef> words;
  llvm::SplitString(spaced, words);
  Dimensions all;
  llvm::StringMap<unsigned> numbers;
  bool isInside = false, isSummand = false;
  for (StringRef word : words) {
    if (!isInside && !isSummand && word != "+")
      all.emplace_back();
    isInside = word == "(" || (isInside && word != ")");
    isSummand = word == "+";
    if (uint32_t size = 0; llvm::to_integer(word, size, 10))
      all.back().push_back(std::to_string(size) + " " + std::to_string(numbers[word]++));
    else if (word != "(" && word != ")")
      all.back().push_back(word.str());
  }
  auto *dots = llvm::find(all, SmallVector<std::string>{"..."});
  if (dots == all.end())
    return all;
  others = rank ? *rank + 1 - std::min(all.size(), *rank + 1) : others;
  dots = all.erase(dots);
  for (size_t index = 0; index < others; ++index)
    dots = all.insert(dots, {"." + std::to_string(index)}) + 1;
  return all;
}

/// -1 if it is not known.
int64_t sizeOf(StringRef word, const AxisSizes &sizes) {
  int64_t size = 0;
  auto known = sizes.find(word);
  return known != sizes.end()                                   ? known->second
         : word.contains(' ') && !word.consumeInteger(10, size) ? size
                                                                : -1;
}

bool isOne(StringRef word) { return word.starts_with("1 "); }

} // namespace

Array rearranged(const Array &array, StringRef from, StringRef to, AxisSizes sizes) {
  size_t others = 0;
  Dimensions before = dimensionsOf(from, array.shape().size(), others);
  Array divided = array;
  SmallVector<std::string> axes;
  for (const auto &words : before) {
    Shape extents;
    for (const std::string &word : words)
      if (!isOne(word))
        extents.push_back(sizeOf(axes.emplace_back(word), sizes));
    auto at = std::ssize(axes) - std::ssize(extents);
    divided = extents.empty() ? divided("squeeze.dim", at) : divided("unflatten.int", at, extents);
  }
  for (auto [axis, extent] : llvm::zip(axes, divided.shape()))
    sizes[axis] = extent;
  Shape order, shape;
  for (const auto &words : dimensionsOf(to, std::nullopt, others)) {
    shape.push_back(1);
    for (const std::string &word : words)
      if (!isOne(word)) {
        order.push_back(llvm::find(axes, word) - axes.begin());
        shape.back() *= sizes[word];
      }
  }
  return divided("permute", order)("reshape", shape);
}

int64_t dimensionOf(StringRef formula, int64_t rank, StringRef word) {
  size_t others = 0;
  Dimensions all = dimensionsOf(formula, rank, others);
  return llvm::find_if(all,
                       [&](const auto &words) {
                         return llvm::is_contained(words, word.empty() ? "+" : word);
                       }) -
         all.begin();
}

Arrays cutIntoSummands(const Array &array, StringRef formula, const AxisSizes &sizes) {
  size_t others = 0;
  Shape shape = array.shape(), lengths;
  int64_t dimension = dimensionOf(formula, std::ssize(shape));
  Dimensions all = dimensionsOf(formula, shape.size(), others);
  if (dimension >= std::ssize(all) || all.size() != shape.size())
    return {};
  // The name of another dimension can be that of a part too.
  AxisSizes known = sizes;
  for (auto [words, extent] : llvm::zip(all, shape)) {
    auto isOpen = [&](StringRef word) { return sizeOf(word, known) < 0; };
    if (llvm::is_contained(words, "+") || llvm::count_if(words, isOpen) != 1)
      continue;
    int64_t rest = extent;
    for (StringRef word : words)
      rest /= std::max<int64_t>(sizeOf(word, known), 1);
    known[*llvm::find_if(words, isOpen)] = rest;
  }
  int64_t left = shape[dimension];
  for (StringRef word : all[dimension])
    if (word != "+")
      left -= std::max<int64_t>(lengths.emplace_back(sizeOf(word, known)), 0);
  int64_t share = left / std::max<int64_t>(llvm::count(lengths, -1), 1);
  llvm::replace(lengths, int64_t{-1}, share);
  Array pieces = array("split_with_sizes", lengths, dimension);
  Arrays parts;
  while (parts.size() < lengths.size())
    parts.push_back(pieces[static_cast<int>(parts.size())]);
  return parts;
}

} // namespace ckpt
