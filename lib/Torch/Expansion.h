// Charges a file's budget for the shared values that loading copies or hashes at each use.
//
// Plain sharing costs nothing: any number of objects may hold the same list.
#pragma once

#include "IR/Graph.h"

namespace ckpt {

/// For what the constructors of PyTorch, NumPy and Python's containers copy. Goes before raising,
/// which copies the same.
Error chargeArguments(Graph &graph, ArrayRef<Object *> calls);

/// For the keys that are hashed, and the tables that objects take as their own, in the nodes from
/// `first` on.
Error chargeTables(Graph &graph, size_t first);

} // namespace ckpt
