// The passes that run without being named.
#pragma once

#include "Passes/Pipeline.h"

namespace ckpt {

/// The passes that bring a file to the plan's target. A file does not record its release, so every
/// pass runs and tests the file's structure. Changes newer than the target run down, newest first.
/// Then PyTorch's other changes run up, oldest first. Python's and NumPy's never run up.
std::vector<Invocation> historyFor(const Registry &registry, const Plan &plan);

/// The passes that are declared with `on EVENT`, such as `on weights_only`.
std::vector<Invocation> passesOn(const Registry &registry, StringRef event);

} // namespace ckpt
