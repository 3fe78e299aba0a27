// Computes elementwise operators and casts that are stacked on each other in one pass over a tile.
#pragma once

#include "Data/Operation.h"

namespace ckpt {

/// As Operation::compute. What lies between the operators never leaves the first-level cache.
/// A result that is not finite, where its inputs were, is logged as an overflow.
Error computeFused(TileEvaluator &evaluator, const Operation &root, uint64_t offset,
                   MutableArrayRef<char> tile);

} // namespace ckpt
