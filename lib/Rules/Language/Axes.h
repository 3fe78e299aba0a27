// Formulas over named axes, such as "(3 out) in -> 3 out in".
#pragma once

#include "Support/LLVM.h"

#include <map>
#include <string>

namespace ckpt {

using AxisSizes = std::map<std::string, int64_t, std::less<>>;

/// One side of a formula. Each dimension is a product of axes, outermost first; `1` is the empty
/// product, and `...` stands for any number of dimensions.
struct Layout {
  using Dimension = SmallVector<std::string, 1>;

  /// Whether this is the name of an axis here.
  bool has(StringRef axis) const;
  /// Writes `...` out for a tensor of this rank, and finds the size of each axis. `sizes` has those
  /// that are known.
  Expected<Layout> solve(ArrayRef<int64_t> shape, AxisSizes &sizes) const;
  /// This layout with `...` written out as `count` dimensions.
  Layout expanded(size_t count) const;
  /// The index of the dimension that is this axis alone.
  std::optional<size_t> find(StringRef axis) const;

  std::string text;
  SmallVector<Dimension, 0> dimensions;
  /// The sizes that numbers state.
  AxisSizes fixed;
  /// For a dimension written `a+b+c`: its parts. The dimension itself is then named `+`.
  SmallVector<std::string, 0> summands;
};

/// `to` is empty in a formula without an arrow.
struct Formula {
  static Expected<Formula> parse(StringRef text);

  Layout from, to;
  bool hasArrow = false;
};

} // namespace ckpt
