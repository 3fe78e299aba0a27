// Works out what the second file should hold: the first, after the edits that made the second.
#pragma once

#include "Passes/Pipeline.h"
#include "Rules/Language/Transcript.h"
#include "Verify/Alignment.h"

namespace ckpt {

struct Replay {
  /// Null if there are no edits, and the first file stands for itself.
  std::unique_ptr<Graph> edited;
  Report report;
  /// The options that were added to the plan.
  std::vector<std::string> inferred;
  std::unique_ptr<Alignment> alignment;
  Transcript transcript;
};

/// Opens a file as both sides of a comparison are opened. `plan` is empty for the second.
Error openToCompare(Graph &graph, StringRef path, const Plan &plan, Report &report);

/// Runs `plan` on a copy of `a`, and aligns that with `b`.
/// If the plan names no target and the two differ in structure, it tries what could have made `b`.
Expected<Replay> replay(Graph &a, Graph &b, const Plan &plan, const Registry &registry);

} // namespace ckpt
