// Builds the layer that `--assume-at` names from its part of a state dict.
#pragma once

#include "Layers/Layer.h"

namespace ckpt {

/// A module of that class, with the entries below `prefix` as its weights. Its sizes are theirs,
/// and its other options the constructor's defaults. It joins `graph`, where nothing leads to it.
/// Null if there is no such entry.
Value *buildAssumedLayer(Graph &graph, std::optional<Version> release, const StateDictView &state,
                         StringRef prefix, StringRef type);

} // namespace ckpt
