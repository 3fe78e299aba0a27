// Evaluates formulas over named axes with ATen's reshape, permute, narrow and cat.
#pragma once

#include "Aten/Engine.h"
#include "Rules/Language/Axes.h"

namespace ckpt {

/// Rearranges `array` by the formula `from -> to`. `sizes` holds the axis sizes that the rule
/// states.
Array rearranged(const Array &array, StringRef from, StringRef to, AxisSizes sizes);

/// For a formula without an arrow: which dimension is written as `word`, or else as a sum.
int64_t dimensionOf(StringRef formula, int64_t rank, StringRef word = "");

/// Splits `array` into one part for each term of the sum in a formula without an arrow.
Arrays cutIntoSummands(const Array &array, StringRef formula, const AxisSizes &sizes);

} // namespace ckpt
