#include "Data/Operation.h"

#include "Data/Cast.h"
#include "Data/Concat.h"
#include "Data/Elementwise.h"
#include "Data/Lookup.h"
#include "Data/Product.h"
#include "Data/Reduction.h"
#include "Data/Swap.h"
#include "Data/View.h"
#include "Support/Errors.h"
#include "Support/Limits.h"
#include "Support/Text.h"

#include "llvm/ADT/MapVector.h"
#include "llvm/ADT/SmallPtrSet.h"
#include "llvm/Support/MathExtras.h"

namespace ckpt {

const Attribute *Recipe::find(StringRef name) const {
  const Attribute *found =
      llvm::find_if(attributes, [&](const Attribute &each) { return each.name == name; });
  return found == attributes.end() ? nullptr : found;
}

uint64_t Recipe::elementCount() const {
  uint64_t count = 1;
  for (int64_t extent : shape)
    count = llvm::SaturatingMultiply<uint64_t>(count, extent);
  return count;
}

const Operator *Operator::named(StringRef name) {
  const ArrayRef<Operator> families[] = {
      CastData::definition,   ConcatData::definition,  ElementwiseData::definitions(),
      LookupData::definition, ProductData::definition, ReductionData::definitions(),
      SwapData::definition,   ViewData::definition};
  for (ArrayRef<Operator> family : families)
    for (const Operator &each : family)
      if (each.name == name)
        return &each;
  return nullptr;
}

Operator::Made Operator::make(const Recipe &recipe) const {
  for (const Attribute &attribute : recipe.attributes) {
    if (!llvm::is_contained(attributeNames, attribute.name))
      return fail("{0} takes no {1}", name,
                  attribute.name.empty() ? "number" : "option " + quote(attribute.name));
    if (recipe.find(attribute.name) != &attribute)
      return fail("an option of {0} is given twice", name);
  }
  if (recipe.shape.size() > limits::tensorRank)
    return fail("{0} has {1} dimensions; the limit is {2}", name, recipe.shape.size(),
                limits::tensorRank);
  if (statesType && recipe.elementCount() > INT64_MAX / recipe.dtype->size)
    return fail("the size of this {0} overflows", name);
  std::unique_ptr<Operation> made = TRY(build(recipe));
  if (made->depth > limits::nesting)
    return fail("more than {0} edits are stacked on one storage", limits::nesting);
  return made;
}

Operation::Operation(const DType &dtype, ArrayRef<int64_t> shape, ArrayRef<const Data *> inputs)
    : Data{&dtype, dtype.size, 1}, shape(shape) {
  for (int64_t extent : shape)
    size = llvm::SaturatingMultiply<uint64_t>(size, extent);
  for (const Data *input : inputs) {
    depth = std::max(depth, input->depth + 1);
    const auto *operation = dyn_cast<Operation>(input);
    readsInOrder &= !operation || operation->readsInOrder || operation->isKept;
    computes |= ckpt::computes(input);
  }
}

void forEachData(ArrayRef<const Data *> roots, function_ref<void(const Data &)> visit) {
  llvm::SmallPtrSet<const Data *, 8> seen;
  for (SmallVector<const Data *> pending(llvm::reverse(roots)); !pending.empty();) {
    const Data *data = pending.pop_back_val();
    if (!data || !seen.insert(data).second)
      continue;
    visit(*data);
    if (const auto *operation = dyn_cast<Operation>(data))
      llvm::append_range(pending, llvm::reverse(operation->inputs()));
  }
}

uint64_t effortOf(ArrayRef<const Data *> roots) {
  uint64_t steps = 0;
  forEachData(roots, [&](const Data &data) {
    if (const auto *operation = dyn_cast<Operation>(&data); operation && !operation->runStart())
      steps = llvm::SaturatingMultiplyAdd(data.size / data.dtype->size, operation->effort(), steps);
  });
  return steps;
}

std::vector<SourceRanges> rangesNeeded(const Data &data, ByteRange range) {
  // An input is shallower than all its users, so it is traced once, after all of them.
  std::vector<llvm::MapVector<const Data *, std::vector<ByteRange>>> byDepth(data.depth + 1);
  auto need = [&](const Data &input, ByteRange part) {
    if (part.size() > 0)
      byDepth[input.depth][&input].push_back(wholeElements(input, part));
  };
  need(data, range);
  for (auto &level : llvm::reverse(llvm::drop_begin(byDepth)))
    for (auto &[operation, ranges] : level)
      for (ByteRange part : mergeRanges(std::move(ranges)))
        cast<Operation>(operation)->trace(part, need);
  std::vector<SourceRanges> needed;
  for (auto &[source, ranges] : byDepth[0])
    needed.push_back({cast<SourceData>(source), mergeRanges(std::move(ranges))});
  return needed;
}

std::vector<ByteRange> mergeRanges(std::vector<ByteRange> ranges) {
  llvm::sort(ranges);
  std::vector<ByteRange> merged;
  for (ByteRange range : ranges)
    if (!merged.empty() && range.begin <= merged.back().end)
      merged.back().end = std::max(merged.back().end, range.end);
    else
      merged.push_back(range);
  return merged;
}

ByteRange wholeElements(const Data &data, ByteRange range) {
  return {llvm::alignDown(range.begin, data.dtype->size),
          llvm::alignTo(range.end, data.dtype->size)};
}

} // namespace ckpt
