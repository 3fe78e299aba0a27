// Makes one tensor of the blocks that several ranks hold of it.
#pragma once

#include "Data/Operation.h"
#include "IR/Graph.h"

namespace ckpt {

struct TensorBlock {
  /// Where its first element lies in the whole.
  ArrayRef<int64_t> offsets;
  /// They have the block's shape.
  const Operation *elements;
  /// The name of the file that it lies in.
  StringRef file;
};

/// No block holds some of the elements.
class Hole : public llvm::ErrorInfo<Hole, llvm::StringError> {
public:
  explicit Hole(const Twine &message) : ErrorInfo(message, llvm::inconvertibleErrorCode()) {}
  static inline char ID = 0; // NOLINT(readability-identifier-naming): LLVM looks for this name.
};

/// The blocks must cover the tensor, and agree where they overlap. Only those parts are read.
Expected<Tensor *> assembleTensor(Graph &graph, const DType &dtype, ArrayRef<int64_t> shape,
                                  ArrayRef<TensorBlock> blocks);

/// Ends the message of a Hole with the file that would fill it, unless that is "".
Expected<Tensor *> blamingFile(StringRef missing, Expected<Tensor *> assembled);

/// The box of `whole` that starts at `offsets`.
const Operation *boxOf(Graph &graph, const Operation &whole, ArrayRef<int64_t> offsets,
                       ArrayRef<int64_t> extents);

/// A tensor on the CPU with a storage of its own.
Tensor *tensorOver(Graph &graph, const Operation &elements);

/// Large records with one CRC count as the same, and are not read.
Expected<bool> holdSameElements(Graph &graph, const Operation &a, const Operation &b);

} // namespace ckpt
