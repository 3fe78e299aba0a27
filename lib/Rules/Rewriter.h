// Runs a pass of the rule language over a graph.
#pragma once

#include "Rules/Workspace.h"

namespace ckpt {

/// `options` has a value for each option of the pass, or null for its default. What is refused
/// goes into the workspace's report.
void runRulePass(Workspace &workspace, const RulePass &pass, Direction direction,
                 ArrayRef<Value *> options);

} // namespace ckpt
