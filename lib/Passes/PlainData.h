// Runs the passes declared `on weights_only`, which replace the values that
// `torch.load(weights_only=True)` rejects.
#pragma once

#include "Passes/Invocation.h"

namespace ckpt {

/// Returns the passes in the order in which they run. A user's passes come first. The passes for
/// Python's own types come last, since they also handle what is left of users' classes.
std::vector<Invocation> plainDataPasses(const Registry &registry);

/// Runs a built-in pass. Each replacement is a warning, since the code that reads the value may
/// have to change. With `keepsClasses`, the caller needs the original types, so each replacement is
/// refused.
void runPlainDataPass(Workspace &workspace, const Pass &pass, bool keepsClasses);

} // namespace ckpt
