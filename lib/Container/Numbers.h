// Converts between tensors' elements and Python's numbers.
#pragma once

#include "IR/Graph.h"

namespace ckpt {

/// Appends a Python number to the bytes of a storage. Fails if the type cannot hold it.
Error appendNumber(std::string &bytes, const DType &dtype, Value *number);

/// The elements of a real tensor, as Python numbers, in row-major order.
Expected<SmallVector<Value *>> numbersOf(Graph &graph, const Tensor &tensor);

/// Arranges `elements`, which are in row-major order, as nested lists of the given shape.
Value *nest(Graph &graph, SmallVector<Value *> elements, ArrayRef<int64_t> shape);

/// What `tolist()` gives for a tensor with at least one dimension.
Expected<Value *> toList(Graph &graph, const Tensor &tensor);

/// The tensor that `torch.tensor` makes of nested lists.
Expected<Tensor *> fromList(Graph &graph, Value *list, const DType &dtype, StringRef device);

} // namespace ckpt
