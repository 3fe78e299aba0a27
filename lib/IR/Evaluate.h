// Turns lazy data into bytes, a bounded piece at a time, checking every CRC on the way.
#pragma once

#include "IR/Data.h"

#include <string>

namespace ckpt {

/// Writes all of `data`, and returns its CRC-32.
Expected<uint32_t> writeData(raw_ostream &out, const Data &data);

/// Reads the bytes if they have a CRC that has not been checked yet.
Error checkCrc(const SourceData &source);

/// A part of `data`, in memory.
Expected<std::string> readData(const Data &data, uint64_t offset, uint64_t size);

/// Shows `data` to `accepts` in pieces, small at first, until that returns true for one.
Expected<bool> anyPiece(const Data &data, function_ref<bool(StringRef)> accepts);

/// As in `record "data/0" at byte 704`.
std::string placeOf(const SourceData &source);

} // namespace ckpt
