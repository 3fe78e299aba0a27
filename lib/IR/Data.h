// The lazy expressions that stand for a storage's bytes.
#pragma once

#include "IR/DType.h"

#include <optional>

namespace ckpt {

struct Data {
  enum class Kind : uint8_t { Source, Swap, Gather, Concat, Cast };

  Kind kind;
  uint64_t size;      ///< In bytes.
  unsigned depth = 0; ///< How many edits are stacked here; evaluation recurses this far.
};

/// Bytes of an input file, or of the graph's own memory.
struct SourceData : Data {
  explicit SourceData(StringRef bytes) : Data{Kind::Source, bytes.size()}, stored(bytes) {}
  static bool classof(const Data *data) { return data->kind == Kind::Source; }

  StringRef stored;
  bool deflated = false;
  /// What the container says of the bytes; cleared once they have been checked.
  mutable std::optional<uint32_t> crc;
  StringRef record; ///< The container's name for them.
};

/// Big-endian words, made little-endian.
struct SwapData : Data {
  SwapData(const Data *input, unsigned wordSize)
      : Data{Kind::Swap, input->size, input->depth + 1}, input(input), wordSize(wordSize) {}
  static bool classof(const Data *data) { return data->kind == Kind::Swap; }

  const Data *input;
  unsigned wordSize;
};

/// The elements of a strided view, in row-major order: any slice, permutation or repetition.
struct GatherData : Data {
  GatherData(const Data *input, uint64_t size, unsigned elementSize, int64_t offset,
             ArrayRef<int64_t> shape, ArrayRef<int64_t> strides)
      : Data{Kind::Gather, size, input->depth + 1}, input(input), elementSize(elementSize),
        offset(offset), shape(shape), strides(strides) {}
  static bool classof(const Data *data) { return data->kind == Kind::Gather; }

  const Data *input;
  unsigned elementSize;
  int64_t offset; ///< In elements, as the strides are.
  ArrayRef<int64_t> shape, strides;
};

struct ConcatData : Data {
  explicit ConcatData(ArrayRef<const Data *> parts) : Data{Kind::Concat, 0}, parts(parts) {
    for (const Data *part : parts) {
      size += part->size;
      depth = std::max(depth, part->depth + 1);
    }
  }
  static bool classof(const Data *data) { return data->kind == Kind::Concat; }

  ArrayRef<const Data *> parts;
};

/// Real elements, converted to another real type.
struct CastData : Data {
  CastData(const Data *input, const DType &from, const DType &to)
      : Data{Kind::Cast, input->size / from.size * to.size, input->depth + 1}, input(input),
        from(from), to(to) {}
  static bool classof(const Data *data) { return data->kind == Kind::Cast; }

  const Data *input;
  const DType &from, &to;
  /// Set by evaluation, if an element was beyond the range of the new type.
  mutable bool overflowed = false;
};

} // namespace ckpt
