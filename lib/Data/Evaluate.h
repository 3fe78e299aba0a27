// Turns data into bytes, a bounded tile at a time, checking every CRC on the way.
#pragma once

#include "Data/ReadLog.h"

#include <string>

namespace ckpt {

/// Writes all of `data`, and returns its CRC-32.
Expected<uint32_t> writeData(raw_ostream &out, const Data &data, ReadLog &log);

/// Reads the bytes if they have a CRC that has not been checked yet.
Error checkCrc(const SourceData &source, ReadLog &log);

/// All of `data`, in memory.
Expected<std::string> readData(const Data &data, ReadLog &log);

/// Shows `data` to `accepts` in tiles, small at first, until that returns true for one.
Expected<bool> anyTile(const Data &data, ReadLog &log, function_ref<bool(StringRef)> accepts);

/// Shows `use` the same elements of two data that have equally many, a tile at a time, until it
/// returns false.
Error forEachPair(const Data &a, const Data &b, ReadLog &log,
                  function_ref<bool(StringRef, StringRef)> use);
Expected<bool> haveSameBytes(const Data &a, const Data &b, ReadLog &log);

/// As in `record "data/0" at byte 704`.
std::string placeOf(const SourceData &source);

} // namespace ckpt
