// The ways in which a tensor's elements can be rearranged, or split into several tensors.
#pragma once

#include "Infer/Links.h"

#include <functional>

namespace ckpt::infer {

struct Layout {
  Move move;
  /// Maps a row-major position in the result to the position in the source.
  std::function<int64_t(int64_t)> sourceOf;
};

/// The rearrangements that turn shape `from` into shape `to`, simplest first: permutations of the
/// axes, starting with the identity; then merged or split axes; then conversions between the two
/// orders in which rotary embeddings pair the rows of a head.
std::vector<Layout> layoutsBetween(const Shape &from, const Shape &to);
Move transposition();

struct Cut {
  Move split, concat;
  /// Maps a row-major position in one part to the position in the whole tensor.
  std::function<int64_t(size_t part, int64_t position)> sourceOf;
};

/// The ways to split a tensor of shape `whole` into `parts`, in that order. Cuts into contiguous
/// parts come before those whose parts are interleaved.
std::vector<Cut> cutsOf(const Shape &whole, ArrayRef<Shape> parts);

} // namespace ckpt::infer
