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

  /// Whether the layout has an axis of this name.
  bool has(StringRef axis) const;
  /// Returns the layout with `...` expanded to fit `shape`. `sizes` holds the known sizes of axes,
  /// and receives the others.
  Expected<Layout> solve(ArrayRef<int64_t> shape, AxisSizes &sizes) const;
  /// This layout with `...` written out as `count` dimensions.
  Layout expanded(size_t count) const;
  /// The index of the dimension that consists of `axis` alone.
  std::optional<size_t> find(StringRef axis) const;

  std::string text;
  SmallVector<Dimension, 0> dimensions;
  /// The sizes of the axes that are written as numbers, such as the 3 in "(3 out)".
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
