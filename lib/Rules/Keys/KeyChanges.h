// Applies planned changes of keys, together with the updates that they require elsewhere.
#pragma once

#include "Rules/Keys/KeySpace.h"

namespace ckpt {

/// Checks the ties, edits the tables, and updates `_metadata`, optimizers and other references.
/// `edits` covers every space of the graph, with or without changes.
Error applyKeyChanges(PassReporter &reporter, MutableArrayRef<SpaceEdit> edits);

} // namespace ckpt
