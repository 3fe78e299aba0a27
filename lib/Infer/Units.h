// Sees a model as its kinds of layer: each once, however many blocks repeat it.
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
  /// By role, such as "weight"; then by the numbers of the block, counted from 0.
  std::map<std::string, std::map<Shape, Weight *>> tensors;
};

/// In the order of the file. A number that ends a layer's path, as in `conv2`, is part of its name
/// unless `countsLast`.
std::vector<Unit> unitsOf(ArrayRef<Weight *> weights, const Vocabulary &vocabulary,
                          bool countsLast);

} // namespace ckpt::infer
