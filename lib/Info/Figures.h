// Measures the elements of tensors, a tile at a time.
#pragma once

#include "IR/Graph.h"

#include "llvm/ADT/MapVector.h"

#include <cmath>
#include <map>

namespace ckpt {

/// The tensors of a file by path, in the file's order. A tensor that is not dense maps to null.
/// tensorsByPath fails if the tensors repeat their elements beyond the growth limit.
using NamedTensors = llvm::MapVector<std::string, Tensor *, std::map<std::string, unsigned>>;
Expected<NamedTensors> tensorsByPath(Graph &graph);

/// Whether its elements are real numbers that the file holds.
bool hasNumbers(const Tensor *tensor);

/// The range, the mean and the norm are those of the finite elements.
struct Figures {
  static Expected<Figures> of(Graph &graph, const Tensor &tensor);

  uint64_t finite = 0, nans = 0, infinities = 0;
  double least = INFINITY, most = -INFINITY, mean = 0, norm = 0;
  /// The place of the first element that is not finite.
  SmallVector<int64_t> firstBad;
};

/// How far the elements of one tensor lie from those of another of its shape.
struct Movement {
  static Expected<Movement> between(Graph &graph, const Tensor &from, Graph &other,
                                    const Tensor &to);

  uint64_t changed = 0;
  /// The largest difference, and the norm of the differences divided by the norm of `from`. Both
  /// are infinite if an element has become, or has stopped being, NaN or infinite.
  double largest = 0, relative = 0;
};

} // namespace ckpt
