// Checks that a release can run the second file: the evaluator forgives what PyTorch would miss.
#pragma once

#include "Passes/Pipeline.h"
#include "Verify/Judgement.h"

namespace ckpt {

/// It is a difference if the plan's target, or without one some release, finds all that it needs
/// in `expected`, and the same cannot be said of `found`.
std::vector<Difference> compareLoading(Graph &expected, Graph &found, const Plan &plan,
                                       const Profiles &profiles);

} // namespace ckpt
