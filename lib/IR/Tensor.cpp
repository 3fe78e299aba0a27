#include "IR/Tensor.h"

#include "IR/Graph.h"

#include "llvm/Support/MathExtras.h"

namespace ckpt {

uint64_t Tensor::elementCount() const {
  uint64_t count = 1;
  for (int64_t extent : shape)
    count = llvm::SaturatingMultiply<uint64_t>(count, extent);
  return count;
}

bool Tensor::isContiguous() const {
  uint64_t expected = 1;
  for (size_t axis = shape.size(); axis-- > 0; expected *= shape[axis])
    if (shape[axis] != 1 && std::cmp_not_equal(strides[axis], expected))
      return elementCount() == 0;
  return true;
}

std::pair<uint64_t, uint64_t> Tensor::reach() const {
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

const Data *Tensor::elements(Graph &graph) const {
  const Data *stored = storage()->data;
  uint64_t size = elementCount() * dtype->size;
  if (size == 0)
    return graph.make<SourceData>("");
  if (isContiguous() && size == stored->size)
    return stored;
  return graph.make<GatherData>(stored, size, dtype->size, offset, shape, strides);
}

StringRef rebuilderOf(Tensor::Encoding encoding) {
  constexpr StringRef names[] = {"_rebuild_tensor", "_rebuild_tensor_v2", "_rebuild_tensor_v3",
                                 "_rebuild_qtensor", "_rebuild_meta_tensor_no_storage"};
  return names[static_cast<size_t>(encoding) - static_cast<size_t>(Tensor::Encoding::V1)];
}

Tensor *tensorOf(Value *value) {
  auto *variable = dyn_cast_if_present<Variable>(value);
  return dyn_cast_if_present<Tensor>(variable ? variable->data() : value);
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
