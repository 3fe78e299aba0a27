// Refuses casts that lose more than rounding does: a value overflows, or a whole tensor becomes
// zero.
#pragma once

#include "IR/Graph.h"
#include "IR/Report.h"

namespace ckpt {

/// Forgets the casts whose results have left the graph.
void keepLiveCasts(Graph &graph, Report &report);

/// Checks the casts in `report`, and then calls judgeArithmetic. If the result is `written`
/// already, the writer has noted the overflows, and few elements need to be read.
Error judgeCasts(Graph &graph, Report &report, bool written);

} // namespace ckpt
