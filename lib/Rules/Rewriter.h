// Runs a pass of the rule language over a graph.
#pragma once

#include "Rules/Session.h"

namespace ckpt {

/// `options` has a value for each option of the pass, or null for its default. What is refused
/// goes into the session's report.
void runRulePass(Session &session, const RulePass &pass, Direction direction,
                 ArrayRef<Value *> options);

} // namespace ckpt
