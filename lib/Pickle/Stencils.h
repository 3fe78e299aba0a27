// Keeps the opcodes of recent tensors, so that the writer lowers each type of tensor only once.
#pragma once

#include "IR/Tensor.h"

#include "llvm/ADT/SmallString.h"

#include <memory>

namespace ckpt {

/// The opcodes that were written for `model`, on either side of its storage's key.
struct Stencil {
  /// Whether a plain tensor or parameter differs from the model in nothing but its elements.
  bool fits(Node &other) const;

  Node *model = nullptr;
  llvm::SmallString<32> beforeKey, afterKey;
};

class Stencils {
public:
  /// The storage of a tensor or parameter that holds no other node, or null.
  static Storage *storageIfPlain(Node &raised);

  /// The place for the stencil of a plain tensor or parameter. It may hold another's.
  Stencil &placeFor(Node &raised);

private:
  static constexpr size_t places = 64;
  std::array<std::unique_ptr<Stencil>, places> all;
};

} // namespace ckpt
