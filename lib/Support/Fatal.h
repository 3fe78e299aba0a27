// Ends the process cleanly where it cannot go on.
#pragma once

namespace ckpt {

/// From now on, an interrupt removes the unfinished output. So does a lack of memory, or a mapped
/// file that shrinks, and each of those ends the process with a message and exit status 1.
void handleFatalEvents();

} // namespace ckpt
