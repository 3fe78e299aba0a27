// Finds the ways past a refusal. Each is tried on the file before it is offered.
#pragma once

#include "Passes/Pipeline.h"

namespace ckpt {

/// Runs a plan on a file, in an empty graph, and writes nothing.
Error tryPlan(StringRef input, const Plan &plan, const Registry &registry, Graph &scratch,
              Report &report);

/// Adds to the last error the nearest release for which the plan works, if the target is at fault.
void suggestRelease(StringRef input, const Plan &plan, const Registry &registry, Report &report);

/// Sets `report.toAccept`, if accepting is all that it takes. One refusal can hide another, so
/// those that appear on the way are added to the report.
void findAcceptances(StringRef input, Plan plan, const Registry &registry, Report &report);

} // namespace ckpt
