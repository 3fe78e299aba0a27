// Edits of tensors, as lazy expressions over their storages. No input is changed.
#pragma once

#include "IR/Graph.h"
#include "Rules/Language/Axes.h"

namespace ckpt {

using Tensors = SmallVector<Tensor *, 3>;

/// Each result is contiguous, and has a storage of its own unless no element moves.
Expected<Tensor *> reshapeTensor(Graph &graph, Tensor &tensor, const Formula &formula,
                                 AxisSizes sizes);

/// Cuts along the first axis after the arrow, or along the dimension written as a sum.
Expected<Tensors> splitTensor(Graph &graph, Tensor &tensor, const Formula &formula, AxisSizes sizes,
                              size_t count);

/// Undoes splitTensor, given the formula with its sides exchanged.
Expected<Tensor *> concatTensors(Graph &graph, ArrayRef<Tensor *> parts, const Formula &formula,
                                 AxisSizes sizes);

Expected<Tensor *> sliceTensor(Graph &graph, Tensor &tensor, const Layout &layout, StringRef axis,
                               std::optional<int64_t> low, std::optional<int64_t> high);

Expected<Tensor *> castTensor(Graph &graph, Tensor &tensor, const DType &dtype);

/// It holds the number once, however large its shape. The device may be "meta".
Expected<Tensor *> fullTensor(Graph &graph, ArrayRef<int64_t> shape, const DType &dtype,
                              Value *number, StringRef device);
Expected<Tensor *> fillTensor(Graph &graph, Tensor &tensor, Value *number);

} // namespace ckpt
