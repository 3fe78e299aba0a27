// Runs a pass of the rule language over a graph.
#pragma once

#include "Rules/Run/Workspace.h"

namespace ckpt {

struct PassReporter;

/// Reports a `replace` in place of the rule, and returns what to put there, or null for nothing.
using ReplacementJudge = function_ref<Expected<Value *>(PassReporter &, Value *old, Value *made)>;

/// `options` has a value for each option of the pass, or null for its default. What is refused
/// goes into the workspace's report.
void runRulePass(Workspace &workspace, const RulePass &pass, Direction direction,
                 ArrayRef<Value *> options, ReplacementJudge judge = nullptr);

} // namespace ckpt
