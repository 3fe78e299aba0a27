// Assembles one tensor from the blocks that several ranks hold.
#pragma once

#include "Data/Operation.h"
#include "IR/Graph.h"

namespace ckpt {

struct TensorBlock {
  /// The index of the block's first element in the whole tensor.
  ArrayRef<int64_t> offsets;
  /// The block's elements, in the block's shape.
  const Operation *elements;
  /// The name of the file that it lies in.
  StringRef file;
};

/// The error for a tensor with elements that no block holds.
class Hole : public llvm::ErrorInfo<Hole, llvm::StringError> {
public:
  explicit Hole(const Twine &message) : ErrorInfo(message, llvm::inconvertibleErrorCode()) {}
  static inline char ID = 0; // NOLINT(readability-identifier-naming): LLVM looks for this name.
};

/// The blocks must cover the tensor, and agree where they overlap. Only the overlaps are read.
Expected<Tensor *> assembleTensor(Graph &graph, const DType &dtype, ArrayRef<int64_t> shape,
                                  ArrayRef<TensorBlock> blocks);

/// If `assembled` is a Hole, adds to its message that the file `missing` is absent. Does nothing if
/// `missing` is empty.
Expected<Tensor *> blamingFile(StringRef missing, Expected<Tensor *> assembled);

/// The box of `whole` that starts at `offsets`.
const Operation *boxOf(Graph &graph, const Operation &whole, ArrayRef<int64_t> offsets,
                       ArrayRef<int64_t> extents);

/// A tensor on the CPU with a storage of its own.
Tensor *tensorOver(Graph &graph, const Operation &elements);

/// Compares the elements of `a` and `b`. Large records with equal CRCs count as equal without being
/// read.
Expected<bool> holdSameElements(Graph &graph, const Operation &a, const Operation &b);

} // namespace ckpt
