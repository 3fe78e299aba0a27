#include "Aten/Distance.h"

#include <cmath>

namespace ckpt {

constexpr double infinity = INFINITY;

Array errorsBetween(const Array &expected, const Array &found) {
  Array same = expected("isclose", found, 0.0, 0.0, /*equal_nan=*/true);
  return (expected - found)("abs")("nan_to_num", infinity, infinity)("masked_fill.Scalar", same, 0);
}

Distance distanceBetween(const Array &expected, const Array &found) {
  Array errors = errorsBetween(expected, found);
  Array shares = (errors / expected("abs"))("nan_to_num", 0.0, infinity);
  return {errors("max").item(), shares("max").item()};
}

double magnitudeOf(const Array &numbers) {
  return numbers("abs")("nan_to_num", 0.0, 0.0)("max").item();
}

} // namespace ckpt
