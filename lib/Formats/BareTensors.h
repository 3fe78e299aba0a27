// Helpers for formats, such as safetensors, that store only the elements of each tensor, without
// storages, ties or classes.
#pragma once

#include "IR/Report.h"
#include "IR/Walk.h"

namespace ckpt {

/// The nodes that are tensors or lead to one, without passing through any of `walls`.
SideTable<bool> findHolders(Graph &graph, ArrayRef<Node *> walls);

/// Reduces a tensor or a parameter to a plain tensor, and reports what `format` cannot store. Any
/// other value is returned unchanged.
Value *bareTensor(Graph &graph, Value *value, StringRef format, Report &report);

/// For a value that is or contains a tensor: why a format of bare tensors cannot hold it, or
/// nothing if it can.
std::optional<std::string> obstacleToBareTensor(Value *value);

} // namespace ckpt
