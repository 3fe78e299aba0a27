// Parses JSON into plain values of a graph, as Python's `json.load` does.
#pragma once

#include "IR/Graph.h"

namespace ckpt {

/// The members of an object keep their order.
Expected<Value *> valueOfJson(Graph &graph, StringRef text);

} // namespace ckpt
