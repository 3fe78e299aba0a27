// Measures how far apart two tensors are.
#pragma once

#include "Aten/Engine.h"

namespace ckpt {

/// The largest errors. Two NaNs are equal; a NaN is infinitely far from a number.
struct Distance {
  void take(const Distance &other) {
    absolute = std::max(absolute, other.absolute);
    relative = std::max(relative, other.relative);
  }

  double absolute = 0, relative = 0;
};

/// The error of each element. Both are wide, and of one shape.
Array errorsBetween(const Array &expected, const Array &found);

/// NaN if either is a failure.
Distance distanceBetween(const Array &expected, const Array &found);

/// The largest finite magnitude among the elements, of which there must be one.
double magnitudeOf(const Array &numbers);

} // namespace ckpt
