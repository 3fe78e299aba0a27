// Groups a model's tensors by layer. A layer that repeats in many blocks counts once.
#pragma once

#include "Infer/Links.h"
#include "Infer/Names.h"

#include <map>

namespace ckpt::infer {

/// One layer, in all the blocks that have it.
struct Unit {
  /// Its path, with `#` for the number of each block.
  std::string path;
  Words words;
  /// Indexed by role, such as "weight", and then by the numbers that the `#`s stand for, shifted to
  /// start at 0.
  std::map<std::string, std::map<Shape, Weight *>> tensors;
};

/// Returns the units in the order of the file. A number that ends a layer's path, as in `conv2`, is
/// part of the layer's name. With `countsLast`, it is a block number instead.
std::vector<Unit> unitsOf(ArrayRef<Weight *> weights, const Vocabulary &vocabulary,
                          bool countsLast);

} // namespace ckpt::infer
