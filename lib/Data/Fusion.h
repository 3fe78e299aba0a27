// Computes a tree of elementwise operators and casts in one pass over a tile.
#pragma once

#include "Data/Operation.h"

namespace ckpt {

/// Fills `tile` as Operation::compute does. Intermediate results stay in the first-level cache. A
/// result that is not finite although its inputs were is logged as an overflow.
Error computeFused(TileEvaluator &evaluator, const Operation &root, uint64_t offset,
                   MutableArrayRef<char> tile);

} // namespace ckpt
