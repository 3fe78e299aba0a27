// Builds the layer that `--assume-at` names from its part of a state dict.
#pragma once

#include "Layers/Layer.h"

namespace ckpt {

/// Builds a module of class `type` whose weights are the entries below `prefix`. Its sizes come
/// from those weights, and its other options are the constructor's defaults. The module is
/// allocated in `graph`, but nothing refers to it. Returns null if there is no such entry.
Value *buildAssumedLayer(Graph &graph, std::optional<Version> release, const StateDictView &state,
                         StringRef prefix, StringRef type);

} // namespace ckpt
