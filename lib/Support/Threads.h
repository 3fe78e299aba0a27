// Starts threads whose only purpose is speed.
#pragma once

#include "Support/LLVM.h"

#include <functional>
#include <thread>

namespace ckpt {

/// Runs `work` on another core. The thread is not joinable if none could be started.
std::thread startBeside(std::function<void()> work);

/// How many threads are worth using for `tasks` tasks, counting the calling thread.
size_t threadsFor(uint64_t tasks);

/// Each thread takes the next task and prepares it, and then waits for its turn to finish it. So
/// tasks are finished one at a time, in order, up to the first that fails.
Error runInTurns(uint64_t tasks, size_t threads,
                 function_ref<Error(size_t thread, uint64_t task)> prepare,
                 function_ref<void(size_t thread)> finish);

/// Each thread takes the next task, and waits for no other. Returns the error of the earliest task
/// that fails.
Error runInAnyOrder(uint64_t tasks, size_t threads,
                    function_ref<Error(size_t thread, uint64_t task)> work);

/// Splits the indices below `count` into ranges, and runs `work` on them in parallel. Returns the
/// first error.
Error runInStretches(size_t count, function_ref<Error(size_t begin, size_t end)> work);

} // namespace ckpt
