// Charges a file's budget for the shared values that loading copies or hashes at each use.
//
// Plain sharing costs nothing: any number of objects may hold the same list.
#pragma once

#include "IR/Graph.h"

namespace ckpt {

/// Charges for the arguments that the constructors of PyTorch, NumPy and Python's containers copy.
/// Call this before raising, which makes the same copies.
Error chargeArguments(Graph &graph, ArrayRef<Object *> calls);

/// Charges for the keys that loading hashes, and for the tables that objects copy into themselves.
/// Covers `graph.nodes()` from index `first` on.
Error chargeTables(Graph &graph, size_t first);

} // namespace ckpt
