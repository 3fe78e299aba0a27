// Starts a thread whose only purpose is speed.
#pragma once

#include <functional>
#include <thread>

namespace ckpt {

/// Runs `work` on another core. The thread is not joinable if none could be started.
std::thread startBeside(std::function<void()> work);

/// Has such a thread fault in memory that is about to be written. The memory may be freed
/// meanwhile.
std::thread faultInBeside(void *start, size_t size);

} // namespace ckpt
