// Runs each task in its own process, so that a crash in one does not stop the others.
#pragma once

#include "Support/LLVM.h"

#include <string>
#include <vector>

namespace ckpt {

struct TaskResult {
  /// What it wrote on its standard output and its standard error.
  std::string output, errors;
  /// The signal that ended it, or 0.
  int signal;
};

/// Calls `perform(i)` for each i below `count`, each in a forked child, with at most `width`
/// children at a time. Calls `ended` in the parent whenever a child has ended.
Expected<std::vector<TaskResult>> runInChildren(size_t count, unsigned width,
                                                function_ref<void(size_t)> perform,
                                                function_ref<void()> ended);

} // namespace ckpt
