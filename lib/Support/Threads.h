// Starts a thread whose only purpose is speed.
#pragma once

#include <functional>
#include <thread>

namespace ckpt {

/// Runs `work` on another core. The thread is not joinable if none could be started.
std::thread startBeside(std::function<void()> work);

} // namespace ckpt
