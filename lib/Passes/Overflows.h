// Refuses arithmetic that leaves the range of its type, which shows only once it has been done.
#pragma once

#include "IR/Report.h"

namespace ckpt {

/// Evaluates the tensors that passes have computed, unless the result is `written` already.
Error judgeArithmetic(Graph &graph, Report &report, bool written);

} // namespace ckpt
