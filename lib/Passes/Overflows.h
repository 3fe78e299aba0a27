// Refuses arithmetic whose result overflows its dtype. That is known only once the result is
// computed.
#pragma once

#include "IR/Report.h"

namespace ckpt {

/// Evaluates the tensors that passes have computed, unless the result is `written` already.
Error judgeArithmetic(Graph &graph, Report &report, bool written);

} // namespace ckpt
