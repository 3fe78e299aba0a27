// Checks that a release can load the second file. The evaluator tolerates missing attributes that
// PyTorch would need.
#pragma once

#include "Passes/Pipeline.h"
#include "Verify/Judgement.h"

namespace ckpt {

/// Returns differences if the plan's target finds all that it needs in `expected` but not in
/// `found`. Without a target, it returns them if some release accepts `expected` and none accepts
/// `found`.
std::vector<Difference> compareLoading(Graph &expected, Graph &found, const Plan &plan,
                                       const Profiles &profiles);

} // namespace ckpt
