// Converts elements in bulk, with the vector instructions that the processor has.
#pragma once

#include "Data/DType.h"
#include "Data/Vectors.h"

namespace ckpt {

/// Whether castBlocks knows this pair of types.
bool castsInBlocks(const DType &from, const DType &to);

/// Converts `blocks` blocks of `blockElements` elements, with the same results as storeElement.
/// Returns how many elements were out of range.
uint64_t castBlocks(const DType &from, const char *input, const DType &to, char *output,
                    uint64_t blocks);

} // namespace ckpt
