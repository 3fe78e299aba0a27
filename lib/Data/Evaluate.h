// Turns data into bytes, a bounded tile at a time, checking every CRC on the way.
#pragma once

#include "Data/ReadLog.h"

#include <string>

namespace ckpt {

/// Writes all of `data`, and returns its CRC-32.
Expected<uint32_t> writeData(raw_ostream &out, const Data &data, ReadLog &log);

/// Verifies the CRC of `source`, unless it has none or `log` shows that it has been verified.
Error checkCrc(const SourceData &source, ReadLog &log);

/// All of `data`, in memory.
Expected<std::string> readData(const Data &data, ReadLog &log);

/// Passes the tiles of `data` to `accepts` until it returns true, and returns whether it did. The
/// first tiles are small.
Expected<bool> anyTile(const Data &data, ReadLog &log, function_ref<bool(StringRef)> accepts);

/// Passes corresponding tiles of `a` and `b` to `use` until it returns false. `a` and `b` must have
/// the same number of elements.
Error forEachPair(const Data &a, const Data &b, ReadLog &log,
                  function_ref<bool(StringRef, StringRef)> use);
Expected<bool> haveSameBytes(const Data &a, const Data &b, ReadLog &log);

/// Describes where `source` lies, for a message: `record "data/0" at byte 704`.
std::string placeOf(const SourceData &source);

} // namespace ckpt
