// Ends the process cleanly where it cannot go on.
#pragma once

#include "Support/LLVM.h"

namespace ckpt {

/// Installs handlers that remove unfinished output on an interrupt, when memory runs out, or when a
/// mapped file shrinks. The last two end the process with a message and exit status 1.
void handleFatalEvents();

/// Removes unfinished output, and ends the process with status 1. Safe in a signal handler.
[[noreturn]] void giveUp(StringRef message);

} // namespace ckpt
