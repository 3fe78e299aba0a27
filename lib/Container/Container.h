// Turns the bytes of a file into saves, and saves into bytes, whatever their container.
#pragma once

#include "IR/Report.h"

namespace ckpt {

/// Reads every save in `bytes`, telling containers by content. Tensor data stays where it is.
Expected<SmallVector<Archive *, 1>> readSaves(Graph &graph, StringRef bytes);

/// Writes a save, and leaves it as it is.
Error writeSave(raw_ostream &out, Graph &graph, Archive &save);

/// Whether these first bytes are those of a stream or a zip.
bool startsLikeCheckpoint(StringRef bytes);

} // namespace ckpt
