// Makes planned changes of keys, together with all that must follow them.
#pragma once

#include "Rules/Keys/KeySpace.h"

namespace ckpt {

/// Checks the ties, edits the tables, and updates `_metadata`, optimizers and other references.
/// `edits` covers every space of the graph, with or without changes.
Error applyKeyChanges(PassReporter &reporter, MutableArrayRef<SpaceEdit> edits);

} // namespace ckpt
