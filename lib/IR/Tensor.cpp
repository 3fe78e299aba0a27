#include "IR/Tensor.h"

#include "Data/View.h"
#include "IR/Graph.h"

#include "llvm/Support/MathExtras.h"

namespace ckpt {

void Archive::setRoot(Value *value) {
  if (llvm::is_contained(graph().saves, this))
    graph().announceReplacing();
  setOperand(0, value);
}

uint64_t Tensor::elementCount() const {
  uint64_t count = 1;
  for (int64_t extent : shape)
    if (__builtin_mul_overflow(count, static_cast<uint64_t>(extent), &count))
      count = UINT64_MAX;
  return count;
}

bool Tensor::isContiguous() const {
  uint64_t expected = 1;
  for (size_t axis = shape.size(); axis-- > 0; expected *= shape[axis])
    if (shape[axis] != 1 && std::cmp_not_equal(strides[axis], expected))
      return elementCount() == 0;
  return true;
}

ByteRange Tensor::reach() const {
  uint64_t first = offset, last = offset;
  for (auto [extent, stride] : llvm::zip(shape, strides))
    last += static_cast<uint64_t>(extent - 1) * stride;
  return {first * dtype->size, (last + 1) * dtype->size};
}

void Tensor::adoptOldEncoding(Encoding old) {
  static constexpr int64_t zero = 0, one = 1;
  encoding = old;
  if (shape.empty() && strides.empty()) {
    shape = zero;
    strides = one;
  }
}

void Tensor::takeTraitsOf(const Tensor &model) {
  requiresGrad = model.requiresGrad && (dtype->isFloat() || dtype == model.dtype);
  conjugate = model.conjugate;
  negative = model.negative;
  hooks() = model.hooks();
  subclass() = model.subclass();
}

/// Stacks no view where it would change nothing, nor on one that only gives bytes a type.
static const Operation *viewOf(Graph &graph, const Data *data, const DType &dtype, int64_t offset,
                               ArrayRef<int64_t> shape, ArrayRef<int64_t> strides) {
  if (const auto *typed = dyn_cast<ViewData>(data);
      typed && typed->runStart() && typed->size == typed->input->size)
    data = typed->input;
  const auto *view = graph.make<ViewData>(data, dtype, offset, shape, strides);
  const auto *same = dyn_cast<Operation>(data);
  return same && view->runStart() && same->dtype == &dtype && same->shape == shape ? same : view;
}

const Operation *Tensor::elements(Graph &graph) const {
  return viewOf(graph, elementCount() ? storage()->data : graph.make<SourceData>(""), *dtype,
                offset, shape, strides);
}

const Operation *rowOf(Graph &graph, const Data &data, const DType &dtype) {
  auto count = static_cast<int64_t>(data.size / dtype.size);
  return viewOf(graph, &data, dtype, 0, graph.keep<int64_t>(count), {});
}

StringRef rebuilderOf(Tensor::Encoding encoding) {
  constexpr StringRef names[] = {"_rebuild_tensor", "_rebuild_tensor_v2", "_rebuild_tensor_v3",
                                 "_rebuild_qtensor", "_rebuild_meta_tensor_no_storage"};
  return names[static_cast<size_t>(encoding) - static_cast<size_t>(Tensor::Encoding::V1)];
}

SmallVector<int64_t> contiguousStrides(ArrayRef<int64_t> shape) {
  SmallVector<int64_t> strides(shape.size());
  uint64_t stride = 1;
  for (size_t axis = shape.size(); axis-- > 0; stride *= std::max<int64_t>(shape[axis], 1))
    strides[axis] = static_cast<int64_t>(stride);
  return strides;
}

std::string typeName(ArrayRef<int64_t> shape, const DType &dtype) {
  std::string name;
  for (int64_t extent : shape)
    name += std::to_string(extent) + "x";
  return name + dtype.shortName.str();
}

template <>
ArrayRef<StringRef> namesOf<Container>() {
  static constexpr StringRef names[] = {"tar", "stream", "zip", "pickle", "safetensors"};
  return names;
}

template <>
ArrayRef<StringRef> namesOf<Storage::Encoding>() {
  static constexpr StringRef names[] = {"nested", "list"};
  return names;
}

template <>
ArrayRef<StringRef> namesOf<Tensor::Encoding>() {
  static constexpr StringRef names[] = {"list", "record", "state",     "v1",
                                        "v2",   "v3",     "quantized", "meta"};
  return names;
}

template <>
ArrayRef<StringRef> namesOf<Variable::Encoding>() {
  static constexpr StringRef names[] = {"fields", "state", "call", "rebuild"};
  return names;
}

} // namespace ckpt
