// Arithmetic on tensors, as lazy expressions. Types and shapes are checked, and no element is read.
//
// A result is of float64 if an operand is, else of float32 if one is a float, and else of int64.
#pragma once

#include "Data/Elementwise.h"
#include "Data/Reduction.h"
#include "IR/Graph.h"

namespace ckpt {

/// The operands are tensors and numbers, and broadcast.
Expected<Tensor *> combine(Graph &graph, Elementwise function, ArrayRef<Value *> operands);

/// Multiplies matrices or vectors, as Python's `@` does.
Expected<Tensor *> multiplyTensors(Graph &graph, Value *left, Value *right);

/// The result is float64 or int64. The reduced axes are kept with size 1, as with `keepdim=True`.
Expected<Tensor *> reduceTensor(Graph &graph, Tensor &tensor, Reduction function,
                                ArrayRef<bool> isReduced);

/// `table[index]`.
Expected<Tensor *> lookUp(Graph &graph, Tensor &table, Tensor &index);

/// The type in which arithmetic on these tensors and numbers is done.
const DType &workingTypeOf(ArrayRef<Value *> operands, bool needsFloat = false);

} // namespace ckpt
