#include "Rules/Functions/TensorArithmetic.h"

#include "Container/Numbers.h"
#include "Data/Cast.h"
#include "Data/Lookup.h"
#include "Data/Product.h"
#include "Data/View.h"
#include "IR/Paths.h"
#include "Rules/Functions/Functions.h"
#include "Support/Errors.h"

namespace ckpt {
namespace {

Error checkNumeric(Tensor &tensor) {
  if (!tensor.storage())
    return fail("{0} is on the meta device, and has no elements", describe(&tensor));
  if (tensor.quantizer())
    return fail("{0} is quantized; run --pass='dequantize{{to=float32}' first", describe(&tensor));
  if (!tensor.dtype->isReal() || tensor.negative)
    return fail("{0} does not hold real numbers to compute with", describe(&tensor));
  return Error::success();
}

/// The elements of a tensor or a number, in a working type.
Expected<const Operation *> elementsAs(Graph &graph, Value *operand, const DType &type) {
  if (isa<Bool, Int, Float>(operand)) {
    std::string bytes;
    TRY(appendNumber(bytes, type, operand));
    return graph.make<ViewData>(graph.make<SourceData>(graph.keep(bytes)), type, 0,
                                ArrayRef<int64_t>());
  }
  Tensor &tensor = *TRY(denseOf(operand));
  TRY(checkNumeric(tensor));
  const Operation *elements = tensor.elements(graph);
  return tensor.dtype == &type ? elements : graph.make<CastData>(elements, type);
}

const Operation *reshaped(Graph &graph, const Operation *data, ArrayRef<int64_t> shape) {
  return data->shape == shape ? data
                              : graph.make<ViewData>(data, *data->dtype, 0, graph.keep(shape));
}

const Operation *broadcast(Graph &graph, const Operation *data, ArrayRef<int64_t> shape) {
  if (data->shape == shape)
    return data;
  SmallVector<int64_t> strides(shape.size() - data->shape.size());
  for (auto [extent, stride] : llvm::zip(data->shape, contiguousStrides(data->shape)))
    strides.push_back(extent == 1 ? 0 : stride);
  return graph.make<ViewData>(data, *data->dtype, 0, shape, graph.keep<int64_t>(strides));
}

/// It lies on the device of the first tensor among the operands.
Expected<Tensor *> tensorOver(Graph &graph, const Operation *data, ArrayRef<int64_t> shape,
                              ArrayRef<Value *> operands) {
  if (data->size > INT64_MAX || shape.size() > limits::tensorRank)
    return fail("tensor<{0}> is too large", typeName(shape, *data->dtype));
  if (data->depth > limits::nesting)
    return fail("more than {0} edits are stacked on one storage", limits::nesting);
  Value *const *first = llvm::find_if(operands, tensorOf);
  StringRef device = first == operands.end() ? "cpu" : tensorOf(*first)->storage()->device;
  return graph.tensor(graph.storage(*data->dtype, data->size / data->dtype->size, device, data),
                      *data->dtype, shape);
}

} // namespace

const DType &workingTypeOf(ArrayRef<Value *> operands, bool needsFloat) {
  bool isDouble = false;
  for (Value *operand : operands) {
    const DType *type = tensorOf(operand) ? tensorOf(operand)->dtype : nullptr;
    needsFloat |= isa<Float>(operand) || (type && type->isFloat());
    isDouble |= type && type->isFloat() && type->size == 8;
  }
  return *DType::named(isDouble ? "f64" : needsFloat ? "f32" : "i64");
}

Expected<Tensor *> combine(Graph &graph, Elementwise function, ArrayRef<Value *> operands) {
  bool chooses = function == Elementwise::Where;
  const DType &working = workingTypeOf(operands.drop_front(chooses), needsFloats(function));
  const DType &truth = *DType::named("bool");
  if (needsIntegers(function) && working.isFloat())
    return fail("it takes integers, not {0} and {1}", describe(operands[0]), describe(operands[1]));
  if (chooses && (!tensorOf(operands[0]) || tensorOf(operands[0])->dtype != &truth))
    return fail("the condition is {0}, not a tensor of bool", describe(operands[0]));
  SmallVector<const Operation *> inputs;
  SmallVector<int64_t> shape;
  for (Value *operand : operands) {
    const DType &type = chooses && inputs.empty() ? truth : working;
    ArrayRef<int64_t> own = inputs.emplace_back(TRY(elementsAs(graph, operand, type)))->shape;
    SmallVector<int64_t> before = shape;
    shape.insert(shape.begin(), own.size() - std::min(own.size(), shape.size()), 1);
    for (auto [extent, given] : llvm::zip(llvm::reverse(shape), llvm::reverse(own))) {
      if (extent != given && extent != 1 && given != 1)
        return fail("the shapes {0} and {1} do not broadcast", describe(graph.integers(before)),
                    describe(graph.integers(own)));
      extent = extent == 1 ? given : extent;
    }
  }
  ArrayRef<int64_t> kept = graph.keep<int64_t>(shape);
  SmallVector<const Data *> alike;
  for (const Operation *input : inputs)
    alike.push_back(broadcast(graph, input, kept));
  return tensorOver(graph, graph.make<ElementwiseData>(function, graph.keep<const Data *>(alike)),
                    kept, operands);
}

Expected<Tensor *> multiplyTensors(Graph &graph, Value *left, Value *right) {
  const DType &working = workingTypeOf({left, right}, /*needsFloat=*/true);
  const Operation *a = TRY(elementsAs(graph, left, working));
  const Operation *b = TRY(elementsAs(graph, right, working));
  auto isFit = [](const Operation *data) {
    return !data->shape.empty() && data->shape.size() <= 2;
  };
  if (!isFit(a) || !isFit(b) || a->shape.back() != b->shape[0] || b->shape[0] == 0)
    return fail("@ multiplies matrices and vectors that share an axis, not {0} and {1}",
                describe(left), describe(right));
  SmallVector<int64_t> shape(a->shape.drop_back());
  llvm::append_range(shape, b->shape.drop_front());
  int64_t rows = a->shape.size() == 2 ? a->shape[0] : 1;
  int64_t columns = b->shape.size() == 2 ? b->shape[1] : 1;
  return tensorOver(graph,
                    graph.make<ProductData>(reshaped(graph, a, {rows, b->shape[0]}),
                                            reshaped(graph, b, {b->shape[0], columns})),
                    shape, {left, right});
}

/// Each run of neighbouring axes is one reduction, the innermost first.
Expected<Tensor *> reduceTensor(Graph &graph, Tensor &tensor, Reduction function,
                                ArrayRef<bool> isReduced) {
  Value *operand = &tensor;
  const Operation *data =
      TRY(elementsAs(graph, operand, workingTypeOf(operand, function == Reduction::SumOfSquares)));
  if (data->size == 0)
    return fail("{0} has no elements", describe(operand));
  SmallVector<int64_t> shape(tensor.shape);
  int64_t count = static_cast<int64_t>(tensor.elementCount()), inner = 1;
  size_t axis = shape.size();
  do {
    for (; axis > 0 && !isReduced[axis - 1]; --axis)
      inner *= shape[axis - 1];
    int64_t length = 1;
    for (; axis > 0 && isReduced[axis - 1]; --axis)
      length *= std::exchange(shape[axis - 1], 1);
    count /= length;
    data =
        graph.make<ReductionData>(function, reshaped(graph, data, {count / inner, length, inner}));
    function = function == Reduction::SumOfSquares ? Reduction::Sum : function;
  } while (llvm::is_contained(isReduced.take_front(axis), true));
  return tensorOver(graph, data, shape, operand);
}

Expected<Tensor *> lookUp(Graph &graph, Tensor &table, Tensor &index) {
  if (table.shape.empty() || index.dtype->isFloat())
    return fail("it takes a table and a tensor of integers, not {0} and {1}", describe(&table),
                describe(&index));
  const Operation *rows = TRY(elementsAs(graph, &table, *table.dtype));
  const Operation *numbers = TRY(elementsAs(graph, &index, *DType::named("i64")));
  SmallVector<int64_t> shape(index.shape);
  llvm::append_range(shape, table.shape.drop_front());
  return tensorOver(graph, graph.make<LookupData>(rows, numbers, graph.keep<int64_t>(shape)), shape,
                    {&index, &table});
}

} // namespace ckpt
