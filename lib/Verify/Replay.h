// Works out what the second file should hold: the first, after the edits that made the second.
#pragma once

#include "Passes/Pipeline.h"
#include "Rules/Language/Transcript.h"
#include "Verify/Alignment.h"

namespace ckpt {

struct Replay {
  /// The first file after the edits. Null if there are no edits.
  std::unique_ptr<Graph> edited;
  Report report;
  /// The options that were added to the plan.
  std::vector<std::string> inferred;
  std::unique_ptr<Alignment> alignment;
  Transcript transcript;
};

/// Opens a file as both sides of a comparison are opened. `plan` is empty for the second.
Error openToCompare(Graph &graph, StringRef path, const Plan &plan, Report &report);

/// Runs `plan` on a copy of `a`, and aligns the result with `b`. If the plan names no target and
/// the two differ in structure, it also tries other options that could have produced `b`.
Expected<Replay> replay(Graph &a, Graph &b, const Plan &plan, const Registry &registry);

} // namespace ckpt
