// Reads the elements of a model's tensors: all of them for a fingerprint, and a few to test a
// guess.
#pragma once

#include "Infer/Links.h"

namespace ckpt::infer {

class Elements {
public:
  /// Floats are rounded to `coarsest`, so that a tensor still matches after a cast.
  Elements(Graph &graph, const DType &coarsest) : graph(graph), coarsest(coarsest) {}

  Error takeFingerprint(Weight &weight) const;
  /// The element at `position` in row-major order, or NaN if it cannot be read.
  double exact(const Weight &weight, int64_t position);
  double rounded(const Weight &weight, int64_t position);

private:
  Graph &graph;
  const DType &coarsest;
  /// Caches the bytes of the small tensors that were read recently.
  llvm::DenseMap<const Tensor *, std::string> recent;
};

/// The fingerprint of a tensor, given those of its two parts. The two 32-bit halves are added
/// separately, with no carry between them.
inline uint64_t addFingerprints(uint64_t a, uint64_t b) {
  return ((a >> 32) + (b >> 32)) << 32 | static_cast<uint32_t>(a + b);
}

/// The least precise float type in either model, not counting 8-bit floats.
const DType &coarsestOf(const Weights &olds, const Weights &news);
double roundedTo(const DType &dtype, double value);

} // namespace ckpt::infer
