// Reads the elements of a model's tensors: all of them for a fingerprint, and a few to test a
// guess.
#pragma once

#include "Infer/Links.h"

namespace ckpt::infer {

class Elements {
public:
  /// Floats are seen as `coarsest` rounds them, so that a cast changes nothing.
  Elements(Graph &graph, const DType &coarsest) : graph(graph), coarsest(coarsest) {}

  Error takeFingerprint(Weight &weight) const;
  /// By its position in row-major order. NaN if it cannot be read.
  double exact(const Weight &weight, int64_t position);
  double rounded(const Weight &weight, int64_t position);

private:
  Graph &graph;
  const DType &coarsest;
  /// The last few small tensors, whole.
  llvm::DenseMap<const Tensor *, std::string> recent;
};

/// That of a tensor, from those of two parts. Each half wraps around by itself.
inline uint64_t addFingerprints(uint64_t a, uint64_t b) {
  return ((a >> 32) + (b >> 32)) << 32 | static_cast<uint32_t>(a + b);
}

/// The float type with the fewest digits that either model has.
const DType &coarsestOf(const Weights &olds, const Weights &news);
double roundedTo(const DType &dtype, double value);

} // namespace ckpt::infer
