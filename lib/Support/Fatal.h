// Ends the process cleanly where it cannot go on.
#pragma once

#include "Support/LLVM.h"

namespace ckpt {

/// From now on, an interrupt removes the unfinished output. So does a lack of memory, or a mapped
/// file that shrinks, and each of those ends the process with a message and exit status 1.
void handleFatalEvents();

/// Removes unfinished output, and ends the process with status 1. Safe in a signal handler.
[[noreturn]] void giveUp(StringRef message);

} // namespace ckpt
