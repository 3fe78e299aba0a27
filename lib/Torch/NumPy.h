// Reads NumPy's pickled arrays and scalars.
#pragma once

#include "IR/Graph.h"

namespace ckpt {

/// The plain equivalent of a NumPy value: a tensor for an array of numbers, lists for an array of
/// text or objects, and a Python value for a scalar. Null if `call` is not a NumPy value, or has no
/// equivalent.
Expected<Value *> plainFromNumPy(Graph &graph, Object &call);

} // namespace ckpt
