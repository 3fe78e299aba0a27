// Reads and writes saves in any container. A save is the output of one torch.save or pickle.dump.
#pragma once

#include "IR/Report.h"

namespace ckpt {

/// Reads every save in `bytes`, recognizing the container from its content. Tensor data is not
/// copied: storages point into `bytes`.
Expected<SmallVector<Archive *, 1>> readSaves(Graph &graph, StringRef bytes);

/// Writes `save` without changing it.
Error writeSave(raw_ostream &out, Graph &graph, Archive &save);

/// Whether `bytes` starts like a checkpoint in the stream or the zip container.
bool startsLikeCheckpoint(StringRef bytes);

} // namespace ckpt
