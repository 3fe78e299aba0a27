#include "Rules/Functions/TensorEdits.h"

#include "Container/Numbers.h"
#include "Data/Cast.h"
#include "Data/Concat.h"
#include "Data/View.h"
#include "IR/Paths.h"
#include "Rules/Functions/Operators.h"
#include "Support/Errors.h"
#include "Support/Text.h"

namespace ckpt {
namespace {

/// `tensor`, looking at other elements of its storage.
Tensor *viewOf(Graph &graph, const Tensor &tensor, int64_t offset, ArrayRef<int64_t> shape,
               ArrayRef<int64_t> strides) {
  Tensor *view = graph.clone(tensor);
  view->offset = offset;
  view->shape = graph.keep(shape);
  view->strides = graph.keep(strides);
  if (view->predatesScalars())
    view->encoding = Tensor::Encoding::V2;
  return view;
}

/// A contiguous tensor with new elements, and otherwise like `model`.
Tensor *withElements(Graph &graph, const Tensor &model, const DType &dtype, ArrayRef<int64_t> shape,
                     const Data *elements) {
  Storage *storage = elements ? graph.storage(dtype, elements->size / dtype.size,
                                              model.storage()->device, elements)
                              : nullptr;
  Tensor *made = graph.tensor(storage, dtype, shape);
  made->takeTraitsOf(model);
  return made;
}

const Operation *elementsOf(Graph &graph, const Tensor &tensor) {
  return tensor.storage() ? tensor.elements(graph) : nullptr;
}

Tensor *copyOf(Graph &graph, const Tensor &view, ArrayRef<int64_t> shape) {
  return withElements(graph, view, *view.dtype, shape, elementsOf(graph, view));
}

Error checkEditable(const Tensor &tensor) {
  if (tensor.quantizer())
    return fail("a quantized tensor cannot be edited, since its scales would not follow");
  return Error::success();
}

Expected<Layout> solve(Tensor &tensor, const Layout &layout, AxisSizes &sizes) {
  TRY(checkEditable(tensor));
  return within(describe(&tensor) + " does not fit " + quote(layout.text),
                layout.solve(tensor.shape, sizes));
}

/// A view with one dimension for each axis after the arrow, and the shape that those merge into.
struct Rearranged {
  Tensor *view;
  SmallVector<int64_t> shape;
};

Expected<Rearranged> rearrange(Graph &graph, Tensor &tensor, const Formula &formula,
                               AxisSizes sizes) {
  Layout from = TRY(solve(tensor, formula.from, sizes));
  Layout to = formula.to.expanded(from.dimensions.size() + 1 - formula.from.dimensions.size());
  AxisSizes strideOf;
  for (auto [axes, outerStride] : llvm::zip(from.dimensions, tensor.strides)) {
    uint64_t stride = outerStride;
    for (const std::string &axis : llvm::reverse(axes)) {
      strideOf[axis] = static_cast<int64_t>(stride);
      stride *= sizes[axis];
    }
  }
  SmallVector<int64_t> extents, strides, shape;
  for (const Layout::Dimension &axes : to.dimensions) {
    shape.push_back(1);
    for (const std::string &axis : axes) {
      extents.push_back(sizes[axis]);
      strides.push_back(strideOf[axis]);
      if (llvm::MulOverflow(shape.back(), sizes[axis], shape.back()))
        return fail("a size overflows");
    }
  }
  return Rearranged{viewOf(graph, tensor, tensor.offset, extents, strides), shape};
}

Tensor *narrow(Graph &graph, const Tensor &tensor, size_t dimension, int64_t first, int64_t count) {
  SmallVector<int64_t> shape(tensor.shape);
  shape[dimension] = count;
  return viewOf(graph, tensor, tensor.offset + (count ? first * tensor.strides[dimension] : 0),
                shape, tensor.strides);
}

Tensor *swapWithFirst(Graph &graph, const Tensor &tensor, size_t dimension) {
  SmallVector<int64_t> shape(tensor.shape), strides(tensor.strides);
  std::swap(shape[0], shape[dimension]);
  std::swap(strides[0], strides[dimension]);
  return viewOf(graph, tensor, tensor.offset, shape, strides);
}

Expected<Tensors> splitSum(Graph &graph, Tensor &tensor, const Layout &layout, AxisSizes sizes) {
  size_t dimension = TRY(solve(tensor, layout, sizes)).find("+").value_or(0);
  int64_t left = tensor.shape[dimension];
  SmallVector<std::string> unknown;
  for (const std::string &part : layout.summands) {
    if (!sizes.contains(part))
      unknown.push_back(part);
    else if (left >= 0)
      left -= sizes[part];
  }
  auto shares = std::ssize(unknown);
  if (left < 0 || llvm::count(unknown, shares ? unknown[0] : "") != shares ||
      (shares ? left % shares : left) != 0)
    return fail("{0} does not fit {1}: the parts must add up to {2}, with one size unknown at most",
                describe(&tensor), quote(layout.text), tensor.shape[dimension]);
  Tensors parts;
  int64_t first = 0;
  for (const std::string &part : layout.summands) {
    int64_t count = sizes.contains(part) ? sizes[part] : left / shares;
    Tensor *view = narrow(graph, tensor, dimension, first, count);
    parts.push_back(copyOf(graph, *view, view->shape));
    first += count;
  }
  return parts;
}

/// The parts, one after another, as a tensor of that shape.
Tensor *join(Graph &graph, ArrayRef<Tensor *> parts, ArrayRef<int64_t> shape) {
  SmallVector<const Data *> elements;
  for (Tensor *part : parts)
    elements.push_back(elementsOf(graph, *part));
  return withElements(
      graph, *parts[0], *parts[0]->dtype, shape,
      parts[0]->storage()
          ? graph.make<ConcatData>(graph.keep<const Data *>(elements), graph.keep(shape))
          : nullptr);
}

Expected<Tensor *> concatSum(Graph &graph, ArrayRef<Tensor *> parts, const Layout &layout,
                             AxisSizes sizes) {
  Tensors turned;
  size_t dimension = 0;
  int64_t total = 0;
  for (auto [part, name] : llvm::zip(parts, layout.summands)) {
    sizes.erase("+");
    dimension = TRY(solve(*part, layout, sizes)).find("+").value_or(0);
    if (int64_t stated = sizes.try_emplace(name, sizes["+"]).first->second; stated != sizes["+"])
      return fail("{0} does not fit {1}: {2} is {3}", describe(part), quote(layout.text), name,
                  stated);
    if (part->shape.size() != parts[0]->shape.size() || llvm::AddOverflow(total, sizes["+"], total))
      return fail("{0} and {1} cannot be joined", describe(parts[0]), describe(part));
    turned.push_back(swapWithFirst(graph, *part, dimension));
  }
  SmallVector<int64_t> shape(turned[0]->shape);
  shape[0] = total;
  Tensor *view = swapWithFirst(graph, *join(graph, turned, shape), dimension);
  return copyOf(graph, *view, view->shape);
}

} // namespace

Expected<Tensor *> reshapeTensor(Graph &graph, Tensor &tensor, const Formula &formula,
                                 AxisSizes sizes) {
  auto [view, shape] = TRY(rearrange(graph, tensor, formula, std::move(sizes)));
  return view->isContiguous()
             ? viewOf(graph, tensor, tensor.offset, shape, contiguousStrides(shape))
             : copyOf(graph, *view, shape);
}

Expected<size_t> axisOf(Tensor &tensor, int64_t axis) {
  int64_t rank = std::ssize(tensor.shape);
  if (axis < -rank || axis >= rank)
    return fail("{0} has no dimension {1}", describe(&tensor), axis);
  return axis < 0 ? axis + rank : axis;
}

Expected<Tensor *> reshapeTo(Graph &graph, Tensor &tensor, SmallVector<int64_t> shape) {
  TRY(checkEditable(tensor));
  std::string wanted = describe(graph.integers(shape));
  uint64_t known = 1;
  for (int64_t extent : shape)
    known = llvm::SaturatingMultiply<uint64_t>(known, extent == -1 ? 1 : extent);
  if (int64_t *open = llvm::find(shape, -1); open != shape.end() && known > 0)
    known *= *open = static_cast<int64_t>(tensor.elementCount() / known);
  if (known != tensor.elementCount() || shape.size() > limits::tensorRank ||
      llvm::any_of(shape, [](int64_t extent) { return extent < 0; }))
    return fail("{0} cannot have the shape {1}", describe(&tensor), wanted);
  return copyOf(graph, tensor, shape);
}

Expected<Tensor *> restrideTensor(Graph &graph, Tensor &tensor, int64_t offset,
                                  ArrayRef<int64_t> extents, ArrayRef<int64_t> strides) {
  TRY(checkEditable(tensor));
  Tensor *view = viewOf(graph, tensor, offset, extents, strides);
  if (view->elementCount() > INT64_MAX / tensor.dtype->size)
    return fail("a size overflows");
  return copyOf(graph, *view, extents);
}

Expected<Tensor *> reinterpretTensor(Graph &graph, Tensor &tensor, const DType &dtype) {
  SmallVector<int64_t> shape(tensor.shape);
  int64_t bytes = (shape.empty() ? 1 : shape.back()) * tensor.dtype->size;
  if (!tensor.storage() || !dtype.isReal() || tensor.dtype->packed > 1 || tensor.conjugate ||
      tensor.negative ||
      (shape.empty() ? std::cmp_not_equal(bytes, dtype.size) : bytes % dtype.size != 0))
    return fail("the bytes of {0} cannot be read as {1}", describe(&tensor), dtype.name);
  if (!shape.empty())
    shape.back() = bytes / dtype.size;
  const Data *elements = rowOf(graph, *tensor.elements(graph), dtype);
  return graph.tensor(
      graph.storage(dtype, elements->size / dtype.size, tensor.storage()->device, elements), dtype,
      shape);
}

Expected<Tensors> splitTensor(Graph &graph, Tensor &tensor, const Formula &formula, AxisSizes sizes,
                              size_t count) {
  if (!formula.hasArrow)
    return splitSum(graph, tensor, formula.from, std::move(sizes));
  if (count > 0 && sizes.try_emplace(formula.to.dimensions[0][0], count).first->second !=
                       static_cast<int64_t>(count))
    return fail("the first axis of {0} must have the size {1}", quote(formula.to.text), count);
  auto [view, shape] = TRY(rearrange(graph, tensor, formula, std::move(sizes)));
  constexpr uint64_t partCost = 64;
  if (shape[0] == 0)
    return fail("{0} has no parts", describe(&tensor));
  if (count == 0)
    TRY(graph.budget.spend(llvm::SaturatingMultiply<uint64_t>(shape[0], partCost), "its parts"));
  Tensors parts;
  for (int64_t index = 0; index < shape[0]; ++index)
    parts.push_back(
        copyOf(graph, *narrow(graph, *view, 0, index, 1), ArrayRef(shape).drop_front()));
  return parts;
}

Expected<Tensor *> concatTensors(Graph &graph, ArrayRef<Tensor *> parts, const Formula &formula,
                                 AxisSizes sizes) {
  auto traits = [](Tensor *t) {
    return std::tuple(t->dtype, t->conjugate, t->negative,
                      t->storage() ? t->storage()->device : "meta");
  };
  for (Tensor *part : parts) {
    TRY(checkEditable(*part));
    if (traits(part) != traits(parts[0]) || (formula.hasArrow && part->shape != parts[0]->shape))
      return fail("{0} and {1} cannot be joined: they differ in shape, type or device",
                  describe(parts[0]), describe(part));
  }
  if (!formula.hasArrow)
    return concatSum(graph, parts, formula.from, std::move(sizes));
  SmallVector<int64_t> stacked{std::ssize(parts)};
  llvm::append_range(stacked, parts[0]->shape);
  return reshapeTensor(graph, *join(graph, parts, stacked), formula, std::move(sizes));
}

Expected<Tensor *> sliceTensor(Graph &graph, Tensor &tensor, const Layout &layout, StringRef axis,
                               std::optional<int64_t> low, std::optional<int64_t> high) {
  AxisSizes sizes;
  size_t dimension = TRY(solve(tensor, layout, sizes)).find(axis).value_or(0);
  int64_t extent = tensor.shape[dimension];
  for (std::optional<int64_t> bound : {low, high})
    if (bound && (*bound > extent || *bound < -extent))
      return fail("{0} does not fit the slice: {1} is beyond the {2} of {3}", describe(&tensor),
                  *bound, extent, axis);
  auto [first, end] = sliceBounds(extent, low, high);
  Tensor *view = narrow(graph, tensor, dimension, first, end - first);
  return copyOf(graph, *view, view->shape);
}

Expected<const DType *> dtypeNamed(StringRef name) {
  StringRef bare = name;
  bare.consume_front("torch.");
  if (const DType *dtype = DType::named(bare == "fp16" ? "f16" : bare == "fp32" ? "f32" : bare))
    return dtype;
  return fail("unknown element type {0}", quote(name));
}

Expected<Tensor *> castTensor(Graph &graph, Tensor &tensor, const DType &dtype) {
  if (tensor.dtype == &dtype)
    return &tensor;
  if (!tensor.dtype->isReal() || !dtype.isReal() || tensor.negative)
    return fail("{0} cannot be cast to {1}", describe(&tensor), dtype.name);
  const Operation *elements = elementsOf(graph, tensor);
  return withElements(graph, tensor, dtype, tensor.shape,
                      elements ? graph.make<CastData>(elements, dtype) : nullptr);
}

Expected<Tensor *> fullTensor(Graph &graph, ArrayRef<int64_t> shape, const DType &dtype,
                              Value *number, StringRef device) {
  std::string element;
  if (!llvm::is_contained(shape, 0))
    TRY(appendNumber(element, dtype, number));
  if (device == "meta")
    return graph.tensor(nullptr, dtype, shape);
  const auto *repeated =
      graph.make<ViewData>(graph.make<SourceData>(graph.keep(element)), dtype, 0, graph.keep(shape),
                           graph.keep<int64_t>(SmallVector<int64_t>(shape.size())));
  if (repeated->size > INT64_MAX)
    return fail("the size of tensor<{0}> overflows", typeName(shape, dtype));
  return graph.tensor(graph.storage(dtype, repeated->size / dtype.size, device, repeated), dtype,
                      shape);
}

Expected<Tensor *> fillTensor(Graph &graph, Tensor &tensor, Value *number) {
  Storage *storage = tensor.storage();
  Tensor *filled = TRY(
      fullTensor(graph, tensor.shape, *tensor.dtype, number, storage ? storage->device : "meta"));
  filled->takeTraitsOf(tensor);
  filled->negative = false;
  return storage ? filled : &tensor;
}

} // namespace ckpt
