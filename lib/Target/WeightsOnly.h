// Judges a graph as `torch.load(weights_only=True)` would.
#pragma once

#include "Target/Release.h"

namespace ckpt {

/// Reports as errors all that `loader` would turn away. Encodings must have been chosen.
/// The names in `spelledOut` pass, since the loader will not see them.
void checkWeightsOnly(Graph &graph, const fb::RestrictedLoader &loader, Report &report,
                      const llvm::StringSet<> &spelledOut = {});

} // namespace ckpt
