// Makes plain values of a JSON file, as Python's `json.load` does.
#pragma once

#include "IR/Graph.h"

namespace ckpt {

/// The members of an object keep their order.
Expected<Value *> valueOfJson(Graph &graph, StringRef text);

} // namespace ckpt
