#include "Aten/Loader.h"

#include "Data/Cast.h"
#include "Data/Evaluate.h"
#include "Data/Swap.h"
#include "Data/View.h"
#include "Support/Streams.h"

#include <numeric>

namespace ckpt {
namespace {

/// The most of a storage that one strided view brings to the device.
constexpr uint64_t spanBytes = 32 << 20;
/// Mapping fewer bytes than this costs more than sending them.
constexpr uint64_t inlineBytes = 32 << 10;
/// A view that reads less than one element in so many is not worth sending what it spans.
constexpr int64_t sparseness = 16;

int64_t productOf(ArrayRef<int64_t> extents) {
  return std::accumulate(extents.begin(), extents.end(), int64_t{1}, std::multiplies());
}

} // namespace

Array reinterpret(const Array &bytes, const DType &type) {
  return bytes("reshape", Shape{-1})("clone", /*contiguous*/ 0)("view.dtype", type);
}

void Loader::turnTo(const Tensor &tensor) {
  if (std::exchange(resultsFor, tensor.storage()->data) == tensor.storage()->data)
    return;
  results.clear();
  if (expansions.empty())
    return;
  // These may point into an expansion.
  damaged.clear();
  inflatedSource = nullptr;
  doneReading(std::exchange(gatheredFrom, ""));
  expansions.clear();
}

Array Loader::bytes(const Tensor &tensor, uint64_t first, uint64_t count) {
  turnTo(tensor);
  uint64_t size = tensor.dtype->size;
  if (tensor.isContiguous())
    return raw(*tensor.storage()->data, (tensor.offset + first) * size, count * size);
  View view{
      *tensor.storage()->data, {size}, tensor.offset, Shape(tensor.shape), Shape(tensor.strides)};
  return range(view, first, count)("contiguous")("reshape", Shape{-1});
}

Array Loader::numbers(const Tensor &tensor, uint64_t first, uint64_t count) {
  if (count == 0)
    return engine.zeros({0});
  const DType *type = tensor.dtype->category == DType::Category::Quantized
                          ? DType::named(tensor.dtype->name.drop_front())
                          : tensor.dtype;
  Array wide = reinterpret(bytes(tensor, first, count), *type)("to.dtype", wideType());
  return tensor.negative ? -wide : wide;
}

Array Loader::unrounded(const Tensor &tensor, uint64_t first, uint64_t count) {
  turnTo(tensor);
  View view{*tensor.storage()->data,
            {tensor.dtype->size, tensor.dtype},
            tensor.offset,
            Shape(tensor.shape),
            Shape(tensor.strides)};
  Array wide = range(view, first, count)("reshape", Shape{-1});
  return tensor.negative ? -wide : wide;
}

Array Loader::rows(const Data &data, RowType rowType, uint64_t first, uint64_t count) {
  if (const auto *converted = dyn_cast<CastData>(&data); converted && rowType.type == data.dtype)
    return rows(*converted->input, {converted->input->dtype->size, converted->input->dtype}, first,
                count);
  if (const auto *view = dyn_cast<ViewData>(&data); view && data.dtype->size == rowType.size)
    return view->strides.empty() ? rows(*view->input, rowType, view->offset + first, count)
                                 : range({*view->input, rowType, view->offset, Shape(view->shape),
                                          Shape(view->strides)},
                                         first, count);
  const auto *joined = dyn_cast<ConcatData>(&data);
  if (joined && joined->rows > 1 && data.dtype->size == rowType.size)
    return columns(*joined, rowType, first, count);
  if (joined && joined->rows == 1 &&
      llvm::all_of(joined->parts, [&](auto *p) { return p->size % rowType.size == 0; })) {
    Arrays pieces;
    for (const Data *part : joined->parts) {
      uint64_t skipped = std::min(first, part->size / rowType.size);
      uint64_t taken = std::min(count, part->size / rowType.size - skipped);
      if (taken > 0)
        pieces.push_back(rows(*part, rowType, skipped, taken));
      first -= skipped;
      count -= taken;
    }
    return concatenate(pieces, 0);
  }
  Array plain = raw(data, first * rowType.size, count * rowType.size);
  if (rowType.type)
    plain = reinterpret(plain, *rowType.type)("to.dtype", wideType());
  return plain("reshape", Shape{static_cast<int64_t>(count), -1});
}

/// A run of elements is the end of one row, whole rows, and the start of one.
Array Loader::columns(const ConcatData &data, RowType rowType, uint64_t first, uint64_t count) {
  uint64_t width = data.size / rowType.size / data.rows;
  Arrays runs;
  for (uint64_t end = first + count; first < end;) {
    uint64_t row = first / width, begin = first % width,
             stop = std::min(width, begin + end - first);
    uint64_t height = begin == 0 && stop == width ? (end - first) / width : 1, start = 0;
    Arrays pieces;
    for (const Data *part : data.parts) {
      uint64_t own = part->size / rowType.size / data.rows;
      if (uint64_t from = std::max(start, begin), to = std::min(start + own, stop); from < to)
        pieces.push_back(rows(*part, rowType, row * own + from - start, height * (to - from))(
            "reshape", Shape{static_cast<int64_t>(height), -1}));
      start += own;
    }
    auto taken = static_cast<int64_t>(height * (stop - begin));
    runs.push_back(concatenate(pieces, 1)("reshape", Shape{taken, -1}));
    first += taken;
  }
  return concatenate(runs, 0);
}

/// A run of elements is the end of one slice of the first axis, whole slices, and the start of one.
Array Loader::range(const View &view, uint64_t first, uint64_t count) {
  if (view.shape.empty())
    return box(view);
  uint64_t inner = productOf(ArrayRef(view.shape).drop_front());
  Arrays pieces;
  while (count > 0) {
    View part = view;
    part.offset += static_cast<int64_t>(first / inner) * view.strides[0];
    uint64_t taken = count - count % inner;
    if (first % inner == 0 && taken > 0) {
      part.shape[0] = static_cast<int64_t>(taken / inner);
      pieces.push_back(box(part));
    } else {
      part.shape.erase(part.shape.begin());
      part.strides.erase(part.strides.begin());
      taken = std::min(count, inner - first % inner);
      pieces.push_back(range(part, first % inner, taken));
    }
    first += taken;
    count -= taken;
  }
  return concatenate(pieces, 0);
}

/// All the elements of a view, which is halved until the part of its input that it spans is small.
Array Loader::box(View view) {
  int64_t span = 1, width = view.rowType.type ? 1 : static_cast<int64_t>(view.rowType.size);
  auto reach = [&](size_t axis) { return (view.shape[axis] - 1) * view.strides[axis]; };
  size_t longest = 0;
  for (size_t axis = 0; axis < view.shape.size(); ++axis) {
    span += reach(axis);
    longest = reach(axis) > reach(longest) ? axis : longest;
  }
  if (const auto *stored = dyn_cast<SourceData>(&view.input);
      stored && span * view.rowType.size > inlineBytes && span / sparseness > productOf(view.shape))
    return gather(*stored, view);
  if (span * view.rowType.size > spanBytes) {
    View rest = view;
    view.shape[longest] /= 2;
    rest.shape[longest] -= view.shape[longest];
    rest.offset += view.shape[longest] * view.strides[longest];
    Arrays halves;
    for (const View *half : {&view, &rest}) {
      Shape shape = half->shape;
      shape.push_back(width);
      halves.push_back(box(*half)("reshape", shape)("clone"));
    }
    return concatenate(halves, static_cast<int64_t>(longest))("reshape", Shape{-1, width});
  }
  for (int64_t &stride : view.strides)
    stride *= width;
  view.shape.push_back(width);
  view.strides.push_back(1);
  return rows(view.input, view.rowType, view.offset, span)("contiguous")(
      "as_strided", view.shape, view.strides)("reshape", Shape{-1, width});
}

/// The next column of a matrix lies in the same pages, so they stay until another storage's turn.
Array Loader::gather(const SourceData &data, const View &view) {
  std::optional<StringRef> content = contentOf(data);
  if (content && content->data() != gatheredFrom.data())
    doneReading(std::exchange(gatheredFrom, *content));
  uint64_t size = view.rowType.size, count = productOf(view.shape);
  std::string elements(count * size, '\0');
  for (uint64_t index = 0; content && index < count; ++index) {
    uint64_t position = view.offset, rest = index;
    for (auto [extent, stride] : llvm::reverse(llvm::zip(view.shape, view.strides)))
      position += std::exchange(rest, rest / extent) % extent * stride;
    llvm::copy(content->substr(position * size, size), &elements[index * size]);
  }
  return rows(SourceData(elements), view.rowType, 0, count);
}

Array Loader::raw(const Data &data, uint64_t offset, uint64_t size) {
  if (const auto *stored = dyn_cast<SourceData>(&data))
    return source(*stored, offset, size);
  if (const auto *deferred = dyn_cast<DeferredData>(&data)) {
    const Data *expansion = expanded(*deferred);
    return expansion ? raw(*expansion, offset, size)
                     : engine.call("bytes", {StringRef(std::string(size, '\0'))});
  }
  uint64_t unit = data.dtype->size;
  uint64_t first = offset / unit, count = llvm::divideCeil(offset + size, unit) - first;
  Array whole;
  if (const auto *swapped = dyn_cast<SwapData>(&data)) {
    whole = rows(*swapped->input, {unit}, first, count)("flip", Shape{1});
  } else if (const auto *converted = dyn_cast<CastData>(&data)) {
    const DType &from = *converted->input->dtype;
    whole = reinterpret(rows(*converted->input, {from.size}, first, count),
                        from)("to.dtype", *data.dtype)("view.dtype", *DType::named("uint8"));
  } else if (isa<ViewData, ConcatData>(data)) {
    whole = rows(data, {unit}, first, count);
  } else {
    whole = computed(cast<Operation>(data), first, count)("contiguous")("view.dtype",
                                                                        *DType::named("uint8"));
  }
  return whole("reshape", Shape{-1})("narrow", 0, offset % unit, size);
}

const Data *Loader::expanded(const DeferredData &data) {
  auto [known, isNew] = expansions.try_emplace(&data);
  if (Error error = isNew ? data.expand().moveInto(known->second) : Error::success())
    damage = llvm::toString(std::move(error));
  return known->second.get();
}

std::optional<StringRef> Loader::contentOf(const SourceData &data) {
  auto unpack = [&](raw_ostream &out) { return writeData(out, data, graph.reads).takeError(); };
  auto ready = [&]() -> Error {
    if (data.deflated && inflatedSource != &data) {
      inflated = TRY(MappedFile::spool(unpack));
      inflatedSource = &data;
    }
    return damaged.contains(&data) ? Error::success() : checkCrc(data, graph.reads);
  };
  if (Error error = ready()) {
    damage = llvm::toString(std::move(error));
    damaged.insert(&data);
    if (data.deflated)
      return std::nullopt;
  }
  return data.deflated ? inflated->bytes() : data.stored;
}

Array Loader::source(const SourceData &data, uint64_t offset, uint64_t size) {
  std::optional<StringRef> content = contentOf(data);
  if (!content)
    return engine.call("bytes", {StringRef(std::string(size, '\0'))});
  StringRef wanted = content->substr(offset, size);
  if (size > inlineBytes)
    for (const MappedFile *file : graph.inputs())
      if (file->contains(wanted))
        return engine.call("map", {file->path(), wanted.begin() - file->bytes().begin(), size});
  Array sent = engine.call("bytes", {wanted});
  doneReading(wanted);
  return sent;
}

bool isRounded(const Tensor &tensor) {
  bool found = computes(tensor.storage()->data);
  forEachData(tensor.storage()->data, [&](const Data &data) { found |= isa<CastData>(data); });
  return found;
}

} // namespace ckpt
