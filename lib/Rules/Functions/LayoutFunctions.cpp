// The functions that move, repeat and cast the elements of tensors, under PyTorch's names.
#include "IR/Paths.h"
#include "IR/Views.h"
#include "Rules/Functions/FunctionFamilies.h"
#include "Rules/Functions/Joining.h"
#include "Rules/Functions/Operators.h"
#include "Rules/Functions/TensorEdits.h"
#include "Support/Errors.h"

namespace ckpt {
namespace {

using namespace types;

Result reshape(Call call) {
  Tensor &input = *TRY(call.tensor(0));
  return reshapeTo(call.graph, input, TRY(call.integers(1)));
}

Result transpose(Call call) {
  Tensor &input = *TRY(call.tensor(0));
  size_t first = TRY(axisOf(input, call.integer(1))), second = TRY(axisOf(input, call.integer(2)));
  SmallVector<int64_t> shape(input.shape), strides(input.strides);
  std::swap(shape[first], shape[second]);
  std::swap(strides[first], strides[second]);
  return restrideTensor(call.graph, input, input.offset, shape, strides);
}

Result narrow(Call call) {
  Tensor &input = *TRY(call.tensor(0));
  size_t axis = TRY(axisOf(input, call.integer(1)));
  int64_t start = call.integer(2), length = call.integer(3);
  if (start < 0 || length < 0 || length > input.shape[axis] - start)
    return fail("{0} has no {1} elements from {2} on along that axis", describe(&input), length,
                start);
  SmallVector<int64_t> shape(input.shape);
  shape[axis] = length;
  return restrideTensor(call.graph, input,
                        input.offset + (length ? start * input.strides[axis] : 0), shape,
                        input.strides);
}

Result rearrange(Call call) {
  Formula formula = TRY(Formula::parse(call.text(1)));
  if (!formula.hasArrow)
    return fail("the formula needs an arrow: \"in out -> out in\"");
  AxisSizes sizes;
  for (Table given = Table::of(call.arguments.size() > 2 ? call.arguments[2] : nullptr);
       Entry entry : given.entries()) {
    if (!formula.from.has(textOf(entry.key).value_or("")) || intOf(entry.value).value_or(-1) < 0)
      return fail("{0}: {1} is not an axis of the formula with its size", describe(entry.key),
                  describe(entry.value));
    sizes[Step{.key = entry.key}.str()] = cast<Int>(entry.value)->value;
  }
  return reshapeTensor(call.graph, *TRY(call.tensor(0)), formula, sizes);
}

/// Each axis gains one with a stride of zero: before it to repeat the whole, or else after it.
Result repeated(Graph &graph, Tensor &input, ArrayRef<int64_t> counts, bool isInterleaved) {
  if (counts.size() != input.shape.size() || llvm::any_of(counts, [](int64_t n) { return n < 0; }))
    return fail("{0} is not a count for each axis of {1}", describe(graph.integers(counts)),
                describe(&input));
  SmallVector<int64_t> extents, strides, shape;
  for (auto [extent, stride, count] : llvm::zip(input.shape, input.strides, counts)) {
    extents.push_back(extent);
    strides.push_back(stride);
    if (count != 1) {
      extents.insert(extents.end() - !isInterleaved, count);
      strides.insert(strides.end() - !isInterleaved, 0);
    }
    if (llvm::MulOverflow(extent, count, shape.emplace_back()))
      return fail("a size overflows");
  }
  return reshapeTo(graph, *TRY(restrideTensor(graph, input, input.offset, extents, strides)),
                   shape);
}

Result repeat(Call call) {
  Tensor &input = *TRY(call.tensor(0));
  return repeated(call.graph, input, TRY(call.integers(1)), /*isInterleaved=*/false);
}

Result repeatInterleave(Call call) {
  Tensor &input = *TRY(call.tensor(0));
  SmallVector<int64_t> counts(input.shape.size(), 1);
  counts[TRY(axisOf(input, call.integer(2)))] = call.integer(1);
  return repeated(call.graph, input, counts, /*isInterleaved=*/true);
}

Expected<Tensors> partsOf(Call call) {
  Tensors parts;
  for (Value *part : iterate(call.arguments[0]))
    parts.push_back(TRY(denseOf(part)));
  if (parts.empty())
    return fail("the list is empty");
  return parts;
}

Result concat(Call call) {
  Tensors parts = TRY(partsOf(call));
  return joinAlong(call.graph, parts, TRY(axisOf(*parts[0], call.integer(1))));
}

Result stack(Call call) {
  Tensors parts = TRY(partsOf(call));
  int64_t rank = std::ssize(parts[0]->shape) + 1, axis = call.integer(1);
  if (axis < -rank || axis >= rank)
    return fail("the result has no dimension {0}", axis);
  std::string before = axesBefore(axis < 0 ? axis + rank : axis);
  return concatTensors(call.graph, parts,
                       TRY(Formula::parse("n " + before + "... -> " + before + "n ...")), {});
}

Result pad(Call call) {
  Tensor *padded = TRY(call.tensor(0));
  SmallVector<int64_t> widths = TRY(call.integers(1));
  if (widths.size() % 2 != 0 || widths.size() > 2 * padded->shape.size() ||
      llvm::any_of(widths, [](int64_t width) { return width < 0; }))
    return fail("{0} is not a pair of widths for some axes of {1}", describe(call.arguments[1]),
                describe(padded));
  Value *filling = call.arguments.size() > 2 ? call.arguments[2] : call.graph.integer(0);
  return padTensor(call.graph, *padded, widths, filling);
}

/// Always a new tensor, which is what states its type.
Result castTo(Call call) {
  Tensor &input = *TRY(call.tensor(0));
  const DType &dtype = *TRY(dtypeNamed(call.text(1)));
  return input.dtype == &dtype ? reshapeTo(call.graph, input, SmallVector<int64_t>(input.shape))
                               : castTensor(call.graph, input, dtype);
}

Result reinterpret(Call call) {
  Tensor &input = *TRY(call.tensor(0));
  return reinterpretTensor(call.graph, input, *TRY(dtypeNamed(call.text(1))));
}

constexpr auto moves = Function::Use::Moves, casts = Function::Use::Casts;

// clang-format off
constexpr Function functions[] = {
    {"reshape", 2, 2, {tensor, sequence}, tensor, reshape, moves},
    {"transpose", 3, 3, {tensor, integer, integer}, tensor, transpose, moves},
    {"narrow", 4, 4, {tensor, integer, integer, integer}, tensor, narrow, moves},
    {"rearrange", 2, 3, {tensor, text, dict}, tensor, rearrange, moves},
    {"repeat", 2, 2, {tensor, sequence}, tensor, repeat, moves},
    {"repeat_interleave", 3, 3, {tensor, integer, integer}, tensor, repeatInterleave, moves},
    {"concat", 2, 2, {sequence, integer}, tensor, concat, moves},
    {"stack", 2, 2, {sequence, integer}, tensor, stack, moves},
    {"pad", 2, 3, {tensor, sequence, number}, tensor, pad, moves},
    {"cast", 2, 2, {tensor, text}, tensor, castTo, casts},
    {"reinterpret", 2, 2, {tensor, text}, tensor, reinterpret, casts},
};
// clang-format on

} // namespace

ArrayRef<Function> layoutFunctions() { return functions; }

} // namespace ckpt
