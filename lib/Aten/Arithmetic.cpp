// The part of the loader that replays arithmetic, a bounded piece at a time.
#include "Aten/Loader.h"
#include "Data/Cast.h"
#include "Data/Elementwise.h"
#include "Data/Lookup.h"

#include <cmath>

namespace ckpt {
namespace {

constexpr uint64_t pieceElements = 1 << 20;

int64_t extent(uint64_t count) { return static_cast<int64_t>(count); }

/// The operators have ATen's names, but not its overloads.
std::string overloadOf(const ElementwiseData &data) {
  using enum Elementwise;
  Elementwise function = data.function;
  bool hasOnlyOne = arityOf(function) == 1 || function == Minimum || function == Maximum;
  return data.kind().name.str() + (function == Where   ? ".self"
                                   : function == Power ? ".Tensor_Tensor"
                                   : hasOnlyOne        ? ""
                                                       : ".Tensor");
}

} // namespace

Array Loader::typed(const Data &data, uint64_t first, uint64_t count) {
  return reinterpret(raw(data, first * data.dtype->size, count * data.dtype->size), *data.dtype);
}

Array Loader::computed(const Operation &data, uint64_t first, uint64_t count) {
  Result result = results.lookup(&data);
  if (!result.elements || first < result.first || first + count > result.first + result.count) {
    uint64_t total = data.size / data.dtype->size;
    result = data.isKept && total <= pieceElements ? Result{0, total} : Result{first, count};
    result.elements = replay(data, result.first, result.count)("reshape", Shape{-1});
    results[&data] = result;
  }
  return result.elements("narrow", 0, first - result.first, count);
}

Array Loader::replay(const Operation &data, uint64_t first, uint64_t count) {
  if (const auto *multiplied = dyn_cast<ProductData>(&data))
    return product(*multiplied, first, count);
  if (const auto *reduced = dyn_cast<ReductionData>(&data))
    return reduction(*reduced, first, count);
  if (const auto *found = dyn_cast<LookupData>(&data)) {
    uint64_t width = found->rowBytes() / data.dtype->size, start = first / width;
    int64_t rows = found->table().shape[0];
    Array index = typed(found->index(), start, llvm::divideCeil(first + count, width) - start);
    // CUDA would end the process for an index out of range, which the writer refuses.
    Array picked = raw(found->table(), 0, found->table().size)("reshape", Shape{rows, -1})(
        "index_select", 0, index("clamp", 0, rows - 1));
    return reinterpret(picked, *data.dtype)("narrow", 0, first % width, count);
  }
  SmallVector<Argument> operands;
  Arrays held;
  for (const Data *input : data.inputs())
    operands.emplace_back(held.emplace_back(typed(*input, first, count)));
  return engine.call(overloadOf(cast<ElementwiseData>(data)), operands);
}

Array Loader::product(const ProductData &data, uint64_t first, uint64_t count) {
  uint64_t width = data.shape[1], length = data.length(),
           end = llvm::divideCeil(first + count, width);
  uint64_t mostRows = std::max<uint64_t>(pieceElements / length, 1);
  uint64_t mostDepth = std::max<uint64_t>(pieceElements / width, 1);
  Arrays pieces;
  for (uint64_t row = first / width; row < end; row += mostRows) {
    uint64_t rows = std::min(mostRows, end - row);
    Array left =
        typed(data.left(), row * length, rows * length)("reshape", Shape{extent(rows), -1});
    Array total;
    for (uint64_t at = 0; at < length; at += mostDepth) {
      uint64_t depth = std::min(mostDepth, length - at);
      Array part = left("narrow", 1, at, depth)(
          "mm",
          typed(data.right(), at * width, depth * width)("reshape", Shape{extent(depth), -1}));
      total = total ? total + part : part;
    }
    pieces.push_back(total("reshape", Shape{-1}));
  }
  return concatenate(pieces, 0)("narrow", 0, first % width, count);
}

Array Loader::reduction(const ReductionData &data, uint64_t first, uint64_t count) {
  StringRef reduce = data.function == Reduction::Minimum   ? "amin"
                     : data.function == Reduction::Maximum ? "amax"
                                                           : "sum.dim_IntList";
  uint64_t slice = data.length * data.inner, end = llvm::divideCeil(first + count, data.inner);
  uint64_t mostSlices = std::max<uint64_t>(pieceElements / slice, 1);
  uint64_t mostRows = std::max<uint64_t>(pieceElements / data.inner, 1);
  Arrays pieces;
  for (uint64_t start = first / data.inner; start < end; start += mostSlices) {
    uint64_t slices = std::min(mostSlices, end - start);
    Array total;
    for (uint64_t row = 0; row < data.length; row += mostRows) {
      uint64_t rows = std::min(mostRows, data.length - row);
      Array part = typed(*data.input, start * slice + row * data.inner, slices * rows * data.inner)(
          "to.dtype", *data.dtype)("reshape", Shape{extent(slices), extent(rows), -1});
      if (data.function == Reduction::SumOfSquares)
        part = part * part;
      total = (total ? concatenate({total, part}, 1) : part)(reduce, Shape{1}, /*keepdim=*/true);
    }
    pieces.push_back(total("reshape", Shape{-1}));
  }
  return concatenate(pieces, 0)("narrow", 0, first % data.inner, count);
}

double epsilonOf(const DType &type) {
  return std::ldexp(1.0, type.size == 8 ? -52 : type.size == 4 ? -23 : -type.layout.mantissaBits);
}

double slackOf(const Tensor &tensor) {
  // Sums in another order come to 64 times the rounding of one step at most, in practice. Those
  // of float64 have no wider type to be added in.
  constexpr double steps = 64, stepsOfDouble = 4096;
  double slack = 0;
  SmallVector<const Data *> operands;
  forEachData(tensor.storage()->data, [&](const Data &data) {
    if (!isa<ElementwiseData, ProductData, ReductionData>(data) || !data.dtype->isFloat())
      return;
    slack =
        std::max(slack, (data.dtype->size == 8 ? stepsOfDouble : steps) * epsilonOf(*data.dtype));
    llvm::append_range(operands, cast<Operation>(data).inputs());
  });
  // A result that is rounded and then used again can fall to either side of a tie.
  forEachData(operands, [&](const Data &data) {
    if (isa<CastData>(data) && computes(&data) && data.dtype->isFloat())
      slack = std::max(slack, epsilonOf(*data.dtype));
  });
  return tensor.dtype->isFloat() ? slack : 0;
}

} // namespace ckpt
