// Runs the examples that are written inside rule files.
#pragma once

#include "Passes/Registry.h"

namespace ckpt {

struct ExampleTally {
  unsigned passed = 0, failed = 0;
};

/// Runs the examples of the passes that `registry` has loaded from files, and returns the number of
/// examples. Also checks that a pass with `since` leaves its own output unchanged, and that running
/// a reversible pass down restores the input.
unsigned runExamples(const Registry &registry, RuleDiagnostics &diagnostics, ExampleTally &tally);

} // namespace ckpt
