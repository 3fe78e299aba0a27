// Keeps a state dict's `_metadata`, which decides how each module loads, in step with its keys.
#pragma once

#include "Rules/Keys/KeySpace.h"

namespace ckpt {

/// Moves each module's entry to where its keys go. `keys` are those that remain after the changes.
void followInMetadata(Graph &graph, const KeySpace &space, ArrayRef<KeyChange> changes,
                      ArrayRef<std::string> keys);

} // namespace ckpt
