// Runs a pass of the rule language over a graph.
#pragma once

#include "Rules/Run/Workspace.h"

namespace ckpt {

struct PassReporter;

/// A hook that reports a `replace` on behalf of the rule. It returns the value to put in place of
/// `old`, or null to replace nothing.
using ReplacementJudge = function_ref<Expected<Value *>(PassReporter &, Value *old, Value *made)>;

/// `options` has a value for each option of the pass, or null for its default. What is refused
/// goes into the workspace's report.
void runRulePass(Workspace &workspace, const RulePass &pass, Direction direction,
                 ArrayRef<Value *> options, ReplacementJudge judge = nullptr);

} // namespace ckpt
