// Applies the edits of a model's parameters to its optimizers and moving averages.
#pragma once

#include "Rules/Keys/KeySpace.h"

namespace ckpt {

/// An optimizer saved whole holds its parameters, and some optimizers record their names. Other
/// optimizers, and averages that are lists, know parameters only by position. Those are matched to
/// keys by shape, and the edit is refused if the match is ambiguous. `edits` must cover every
/// KeySpace of the graph, even those without changes.
Error followInTrainingState(PassReporter &reporter, ArrayRef<SpaceEdit> edits);

} // namespace ckpt
