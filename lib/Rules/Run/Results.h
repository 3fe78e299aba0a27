// Follows the tensors that expressions give, until they are rounded to take the place of others.
#pragma once

#include "Rules/Functions/Functions.h"
#include "Rules/Run/Workspace.h"

namespace ckpt {

/// Notes the result of a function or an operator, if it is a new tensor.
void noteResult(Workspace &workspace, StringRef name, Function::Use use,
                ArrayRef<Value *> arguments, Value *result);

/// A tensor of its own with the elements of `result`, and with the device and the traits of `old`.
/// It has the type of `old` too, unless the rule has stated one.
Expected<Tensor *> roundLike(Workspace &workspace, Tensor &old, Value *result);

/// `tensor` as a parameter if `model` is one.
Value *wrapLike(Graph &graph, Value *model, Tensor *tensor);

/// What is stored where `old` was: `value` itself, unless arithmetic has left it to be rounded.
Expected<Value *> inPlaceOf(Workspace &workspace, Value *old, Value *value);

} // namespace ckpt
