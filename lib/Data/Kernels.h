// The loops of the elementwise operators, each over one block of elements.
#pragma once

#include "Data/Elementwise.h"
#include "Data/Vectors.h"

namespace ckpt {

/// A kernel reads only as many inputs as its function takes. No input may overlap the output. It
/// returns true if a float result is not finite, or if an integer result is undefined or does not
/// fit in 64 bits.
using Kernel = bool (*)(const char *first, const char *second, const char *third, char *output);

/// `working` must be a working type (see isWorkingType) that `function` accepts.
Kernel kernelFor(Elementwise function, const DType &working);

} // namespace ckpt
