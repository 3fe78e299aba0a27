// Multiplies matrices in memory. Nothing else includes Eigen, which does the work.
#pragma once

#include <cstdint>

namespace ckpt {

/// Matrices in row-major order, whose elements lie at multiples of their size.
struct Multiplication {
  bool isDouble;
  /// Whether the product is added to the output, or replaces it.
  bool adds;
  uint64_t rows, length, columns;
  const char *left, *right;
  /// The elements from one row to the next. The output has no gaps.
  uint64_t leftPitch, rightPitch;
  char *output;
};

void multiply(const Multiplication &job);

/// The same, only for processors with AVX2 and FMA.
void multiplyWithAvx2(const Multiplication &job);

} // namespace ckpt
