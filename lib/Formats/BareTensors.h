// What the formats share that hold the elements of each tensor by themselves.
#pragma once

#include "IR/Report.h"
#include "IR/Walk.h"

namespace ckpt {

/// The nodes that are tensors or lead to one, without passing through any of `walls`.
SideTable<bool> findHolders(Graph &graph, ArrayRef<Node *> walls);

/// The tensor that loading would give, without what `format` has no place for. Any other value is
/// itself.
Value *bareTensor(Graph &graph, Value *value, StringRef format, Report &report);

/// Why such a format cannot hold a value that is or has a tensor, or nothing if it can.
std::optional<std::string> obstacleToBareTensor(Value *value);

} // namespace ckpt
