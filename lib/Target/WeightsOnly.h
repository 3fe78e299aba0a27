// Judges a graph as `torch.load(weights_only=True)` would.
#pragma once

#include "Target/Release.h"

namespace ckpt {

/// Reports an error for everything that `loader` would reject. Encodings must have been chosen. The
/// globals in `spelledOut` are allowed, since the loader will not see them.
void checkWeightsOnly(Graph &graph, const fb::RestrictedLoader &loader, Report &report,
                      const llvm::StringSet<> &spelledOut = {});

} // namespace ckpt
