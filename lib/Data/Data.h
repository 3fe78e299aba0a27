// The expression that stands for a storage's bytes, and the sources at its leaves.
#pragma once

#include "Data/DType.h"

#include <optional>

namespace ckpt {

/// The half-open range [begin, end).
struct ByteRange {
  uint64_t size() const { return end - begin; }
  auto operator<=>(const ByteRange &) const = default;

  uint64_t begin, end;
};

/// A SourceData, or an Operation on other data. It never changes once it is made, so any number of
/// storages and threads can share it.
struct Data {
  const DType *dtype;
  uint64_t size;      ///< In bytes.
  unsigned depth = 0; ///< The height of the expression, and so the recursion depth of evaluation.
};

/// Untyped bytes of an input file, or of the graph's own memory.
struct SourceData : Data {
  explicit SourceData(StringRef bytes) : Data{DType::untyped(), bytes.size()}, stored(bytes) {}
  static bool classof(const Data *data) { return data->depth == 0; }

  bool deflated = false;
  /// The CRC-32 that the container records for the uncompressed bytes.
  std::optional<uint32_t> crc;
  StringRef stored;
  StringRef record; ///< The name of these bytes in the container.
};

} // namespace ckpt
