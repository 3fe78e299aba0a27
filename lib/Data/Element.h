// Reads, writes and converts single elements of real tensors.
#pragma once

#include "Data/DType.h"

#include <variant>

namespace ckpt {

using Number = std::variant<int64_t, uint64_t, double>;

Number loadElement(const DType &type, const char *bytes);

/// Rounds once, to nearest even; towards zero for an integer type. Returns false if the number is
/// out of the type's range.
bool storeElement(const DType &type, char *bytes, Number number);

/// Converts `count` elements, and returns how many were out of range.
uint64_t convertElements(const DType &from, const char *input, const DType &to, char *output,
                         uint64_t count);

} // namespace ckpt
