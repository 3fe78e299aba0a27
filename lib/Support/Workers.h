// Runs tasks in processes of their own, so that one which dies takes no other with it.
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

/// Calls `perform` for each number below `count` in a forked child, `width` at a time, and `ended`
/// in the caller after each.
Expected<std::vector<TaskResult>> runInChildren(size_t count, unsigned width,
                                                function_ref<void(size_t)> perform,
                                                function_ref<void()> ended);

} // namespace ckpt
