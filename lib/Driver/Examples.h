// Runs the examples that are written inside rule files.
#pragma once

#include "Passes/Registry.h"

namespace ckpt {

struct ExampleTally {
  unsigned passed = 0, failed = 0;
};

/// Tests the passes that `registry` has loaded. Beyond each example's expectation: a pass with
/// `since` must leave its own output alone, and a reversible one must undo it going down.
/// Returns the number of examples.
unsigned runExamples(const Registry &registry, RuleDiagnostics &diagnostics, ExampleTally &tally);

} // namespace ckpt
