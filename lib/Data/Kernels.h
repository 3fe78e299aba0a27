// The loops of the elementwise operators, each over one block of elements.
#pragma once

#include "Data/Elementwise.h"
#include "Data/Vectors.h"

namespace ckpt {

/// It reads as many inputs as its function takes, none of which overlaps the output. It returns
/// true if a float result is not finite, or an integer has no result in 64 bits.
using Kernel = bool (*)(const char *first, const char *second, const char *third, char *output);

/// For a working type that the function takes.
Kernel kernelFor(Elementwise function, const DType &working);

} // namespace ckpt
