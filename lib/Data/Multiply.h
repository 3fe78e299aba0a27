// Multiplies matrices in memory. Nothing else includes Eigen, which does the work.
#pragma once

#include <cstdint>

namespace ckpt {

/// The product of a `rows` x `length` matrix and a `length` x `columns` matrix. All matrices are in
/// row-major order, and their elements must be aligned.
struct Multiplication {
  bool isDouble;
  /// If true, the product is added to the output. Otherwise it replaces the output.
  bool adds;
  uint64_t rows, length, columns;
  const char *left, *right;
  /// The row strides of the inputs, in elements. The output is contiguous.
  uint64_t leftPitch, rightPitch;
  char *output;
};

void multiply(const Multiplication &job);

/// Like `multiply`, but requires a processor with AVX2 and FMA.
void multiplyWithAvx2(const Multiplication &job);

} // namespace ckpt
