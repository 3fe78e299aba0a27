// The tensors that are rebuilt from other tensors: sparse ones, and those of special devices.
#pragma once

#include "Target/Release.h"

namespace ckpt {

/// Respells `call` for `target` if it rebuilds such a tensor. A function that the target lacks
/// altogether is left to the legality check.
void encodeComposite(Graph &graph, Object &call, const Release &target, Report &report);

/// The type that a wrapper subclass, such as DTensor, or a tensor of another back end states for
/// itself, whatever the tensors in it hold. Null for any other call.
const DType *statedType(Object &call);

/// 1.2 alone passes a quantized tensor's scale and zero point as two arguments. Puts them in the
/// tuple that later releases take; false if `call` is anything else.
bool packQuantizer(Graph &graph, Object &call, Report &report);

/// Sets `function` to the function with which `target` gives a tensor its `type` and `state`. If
/// the target has none, reports the loss and returns false.
bool keepsSubclass(Graph &graph, Node &tensor, Value *&function, Value *type, Value *state,
                   const Release &target, Report &report);

} // namespace ckpt
