// Measures how far apart two tensors are.
#pragma once

#include "Aten/Engine.h"

namespace ckpt {

/// The largest absolute and relative error. Two NaNs count as equal, and a NaN is infinitely far
/// from any number.
struct Distance {
  void take(const Distance &other) {
    absolute = std::max(absolute, other.absolute);
    relative = std::max(relative, other.relative);
  }

  double absolute = 0, relative = 0;
};

/// The absolute error of each element. Both arrays must be of wideType() and have the same shape.
Array errorsBetween(const Array &expected, const Array &found);

/// The errors are NaN if either array is a failure.
Distance distanceBetween(const Array &expected, const Array &found);

/// The largest magnitude among the finite elements. The array must not be empty.
double magnitudeOf(const Array &numbers);

} // namespace ckpt
