// Makes optimizers and moving averages follow the edits of their parameters.
#pragma once

#include "Rules/Keys/KeySpace.h"

namespace ckpt {

/// An optimizer saved whole knows its parameters, and some know their names. Otherwise, and in a
/// moving average, they are only positions, which are aligned with the keys by shape; where that
/// leaves doubt, the edit is refused. `edits` covers every space of the graph, with or without
/// changes.
Error followInTrainingState(PassReporter &reporter, ArrayRef<SpaceEdit> edits);

} // namespace ckpt
