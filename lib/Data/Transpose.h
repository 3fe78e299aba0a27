// Copies a matrix from one layout to another without thrashing the caches.
#pragma once

#include <cstdint>

namespace ckpt {

/// One dimension of a copy. `input` and `output` are strides, in bytes.
struct Axis {
  int64_t extent, input, output;
};

/// Copies elements of 1, 2, 4, 8 or 16 bytes. Each row of the output must be contiguous.
void copyMatrix(unsigned elementSize, Axis rows, Axis columns, const char *input, char *output);

/// Writes `count` copies of an element of 1, 2, 4 or 8 bytes.
void repeatElement(unsigned elementSize, const char *element, uint64_t count, char *output);

} // namespace ckpt
