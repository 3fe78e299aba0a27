// The formulas over named axes, as ATen's reshape, permute, narrow and cat.
#pragma once

#include "Aten/Engine.h"
#include "Rules/Language/Axes.h"

namespace ckpt {

/// Takes an array from one side of an arrow to the other. `sizes` has those that are stated.
Array rearranged(const Array &array, StringRef from, StringRef to, AxisSizes sizes);

/// For a formula without an arrow: which dimension is written as `word`, or else as a sum.
int64_t dimensionOf(StringRef formula, int64_t rank, StringRef word = "");

/// The parts of the sum in such a formula.
Arrays cutIntoSummands(const Array &array, StringRef formula, const AxisSizes &sizes);

} // namespace ckpt
