// Edits of tensors, as lazy expressions over their storages. No input is changed.
#pragma once

#include "IR/Graph.h"
#include "Rules/Language/Axes.h"

namespace ckpt {

using Tensors = SmallVector<Tensor *, 3>;

/// Each result is contiguous, and has a storage of its own unless no element moves.
Expected<Tensor *> reshapeTensor(Graph &graph, Tensor &tensor, const Formula &formula,
                                 AxisSizes sizes);

/// The position of an axis, which counts from the end if it is negative.
Expected<size_t> axisOf(Tensor &tensor, int64_t axis);

/// The same elements in the same order. One extent may be -1.
Expected<Tensor *> reshapeTo(Graph &graph, Tensor &tensor, SmallVector<int64_t> shape);
/// A copy of the elements that these extents and strides pick from the tensor's storage.
Expected<Tensor *> restrideTensor(Graph &graph, Tensor &tensor, int64_t offset,
                                  ArrayRef<int64_t> extents, ArrayRef<int64_t> strides);
/// The same bytes as elements of another type, whose size changes the last extent.
Expected<Tensor *> reinterpretTensor(Graph &graph, Tensor &tensor, const DType &dtype);

/// Splits along the first axis after the formula's arrow or, without an arrow, along the dimension
/// that is written as a sum. If `count` is 0, the number of parts follows from the tensor's shape.
Expected<Tensors> splitTensor(Graph &graph, Tensor &tensor, const Formula &formula, AxisSizes sizes,
                              size_t count);

/// Undoes splitTensor, given the formula with its sides exchanged.
Expected<Tensor *> concatTensors(Graph &graph, ArrayRef<Tensor *> parts, const Formula &formula,
                                 AxisSizes sizes);

Expected<Tensor *> sliceTensor(Graph &graph, Tensor &tensor, const Layout &layout, StringRef axis,
                               std::optional<int64_t> low, std::optional<int64_t> high);

/// Fails if there is no type of that name, with or without `torch.`.
Expected<const DType *> dtypeNamed(StringRef name);
Expected<Tensor *> castTensor(Graph &graph, Tensor &tensor, const DType &dtype);

/// Like `torch.full`, but the number is stored only once, however large the shape. The device may
/// be "meta".
Expected<Tensor *> fullTensor(Graph &graph, ArrayRef<int64_t> shape, const DType &dtype,
                              Value *number, StringRef device);
Expected<Tensor *> fillTensor(Graph &graph, Tensor &tensor, Value *number);

} // namespace ckpt
