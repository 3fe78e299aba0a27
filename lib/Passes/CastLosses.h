// Refuses the casts that cost more than rounding: a value beyond the range, or a tensor of zeros.
#pragma once

#include "IR/Graph.h"
#include "IR/Report.h"

namespace ckpt {

/// Forgets the casts whose results have left the graph.
void keepLiveCasts(Graph &graph, Report &report);

/// Reads the elements that it needs. That is next to none if the result is `written` already. It
/// judges the arithmetic of passes too.
Error judgeCasts(Graph &graph, Report &report, bool written);

} // namespace ckpt
