// A typed view of the calls with which NumPy pickles an array or a scalar.
#pragma once

#include "IR/Graph.h"

namespace ckpt {

/// A scalar counts as an array of no dimensions.
struct ArrayView {
  static std::optional<ArrayView> of(Value *value);

  /// The element type, from the call `numpy.dtype("f4")` and its state.
  struct ElementType {
    /// Null if torch has no such type.
    const DType *dtype() const;

    char kind = 0;
    uint64_t size = 0; ///< In bytes, or for text in characters.
    bool bigEndian = false;
  };

  ElementType type;
  SmallVector<int64_t> shape;
  bool fortran = false;
  /// Bytes, or a list of objects.
  Value *content = nullptr;
};

} // namespace ckpt
