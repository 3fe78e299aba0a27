// Tracks the tensors that expressions compute, so that each is rounded when it replaces another.
#pragma once

#include "Rules/Functions/Functions.h"
#include "Rules/Run/Workspace.h"

namespace ckpt {

/// Notes the result of a function or an operator, if it is a new tensor.
void noteResult(Workspace &workspace, StringRef name, Function::Use use,
                ArrayRef<Value *> arguments, Value *result);

/// A new tensor with the elements of `result`, and with the device, flags, hooks and class of
/// `old`. It also has the dtype of `old`, unless the rule has stated one.
Expected<Tensor *> roundLike(Workspace &workspace, Tensor &old, Value *result);

/// `tensor` as a parameter if `model` is one.
Value *wrapLike(Graph &graph, Value *model, Tensor *tensor);

/// The value to store in place of `old`. That is `value` itself, unless it is the result of
/// arithmetic, which is first rounded to the dtype of `old`.
Expected<Value *> inPlaceOf(Workspace &workspace, Value *old, Value *value);

} // namespace ckpt
