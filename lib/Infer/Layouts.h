// The ways in which one tensor can be laid out anew, or be cut into several.
#pragma once

#include "Infer/Links.h"

#include <functional>

namespace ckpt::infer {

struct Layout {
  Move move;
  /// Where an element of the result lies in the source.
  std::function<int64_t(int64_t)> sourceOf;
};

/// The simplest comes first: the same order, then other orders of the axes, then the two orders in
/// which rotary embeddings pair the rows of a head.
std::vector<Layout> layoutsBetween(const Shape &from, const Shape &to);
Move transposition();

struct Cut {
  Move split, concat;
  /// Where an element of one part lies in the whole.
  std::function<int64_t(size_t part, int64_t position)> sourceOf;
};

/// The ways to cut the whole into these parts, in this order. Parts that lie side by side come
/// first.
std::vector<Cut> cutsOf(const Shape &whole, ArrayRef<Shape> parts);

} // namespace ckpt::infer
