#include "Torch/NumPy.h"

#include "Container/Numbers.h"
#include "IR/ArrayView.h"
#include "IR/Views.h"
#include "Support/Errors.h"
#include "Torch/Bytes.h"

#include "llvm/Support/ConvertUTF.h"
#include "llvm/Support/Endian.h"

namespace ckpt {
namespace {

Error checkSize(const ArrayView &array, uint64_t found, uint64_t each) {
  for (int64_t extent : array.shape)
    each = llvm::SaturatingMultiply<uint64_t>(each, extent);
  return found == each ? Error::success()
                       : fail("the data of a NumPy array does not fit its shape");
}

Expected<Tensor *> toTensor(Graph &graph, const ArrayView &array, const DType &dtype) {
  const Data *data = graph.make<SourceData>(TRY(bytesOf(graph, array.content)));
  TRY(checkSize(array, data->size, dtype.size));
  if (array.type.bigEndian)
    data = graph.fromBigEndian(data, dtype);
  Tensor *tensor =
      graph.tensor(graph.storage(dtype, data->size / dtype.size, "cpu", data), dtype, array.shape);
  if (array.fortran) {
    SmallVector<int64_t> strides = contiguousStrides(llvm::to_vector(llvm::reverse(array.shape)));
    tensor->strides = graph.keep<int64_t>(llvm::to_vector(llvm::reverse(strides)));
  }
  return tensor;
}

Expected<Value *> toNumber(Graph &graph, ArrayView array) {
  bool isComplex = array.type.kind == 'c';
  if (isComplex)
    array = {{'f', array.type.size / 2, array.type.bigEndian}, {2}, false, array.content};
  SmallVector<Value *> parts =
      TRY(numbersOf(graph, *TRY(toTensor(graph, array, *array.type.dtype()))));
  return isComplex ? graph.call(graph.global("builtins", "complex"), parts) : parts[0];
}

/// Each element is UTF-32, padded with zeros.
Expected<SmallVector<Value *>> toTexts(Graph &graph, const ArrayView &array) {
  StringRef bytes = TRY(bytesOf(graph, array.content));
  uint64_t each = 4 * array.type.size;
  TRY(checkSize(array, bytes.size(), each));
  SmallVector<Value *> texts;
  for (; !bytes.empty(); bytes = bytes.drop_front(each)) {
    SmallVector<llvm::UTF32> codes;
    for (uint64_t at = 0; at < each; at += 4)
      codes.push_back(llvm::support::endian::read32(
          bytes.data() + at,
          array.type.bigEndian ? llvm::endianness::big : llvm::endianness::little));
    std::string text;
    if (!llvm::convertUTF32ToUTF8String(ArrayRef<llvm::UTF32>(codes), text))
      return fail("a NumPy string is not Unicode");
    texts.push_back(graph.text(StringRef(text).rtrim('\0')));
  }
  return texts;
}

} // namespace

Expected<Value *> plainFromNumPy(Graph &graph, Object &call) {
  std::optional<ArrayView> array = ArrayView::of(&call);
  if (!array)
    return nullptr;
  // Objects are listed in row-major order whatever the array's own.
  if (auto objects = array->type.kind == 'O' ? elementsOf(array->content) : std::nullopt) {
    TRY(checkSize(*array, objects->size(), 1));
    return nest(graph, std::move(*objects), array->shape);
  }
  if (!isBytes(array->content))
    return nullptr;
  if (array->type.kind == 'U' && array->type.size == 0 && array->shape.empty())
    return graph.text("");
  if (array->type.kind == 'U' && array->type.size > 0 && !array->fortran)
    return nest(graph, TRY(toTexts(graph, *array)), array->shape);
  const DType *dtype = array->type.dtype();
  if (!dtype)
    return nullptr;
  if (call.global()->name == "scalar")
    return toNumber(graph, *array);
  return toTensor(graph, *array, *dtype);
}

} // namespace ckpt
