// Checks what every later stage takes for granted about a graph.
#pragma once

#include "IR/Graph.h"

namespace ckpt {

/// Fails, with the path of the culprit, unless every storage has its bytes and every tensor lies
/// inside its storage and suits its encoding.
Error verify(Graph &graph);

} // namespace ckpt
