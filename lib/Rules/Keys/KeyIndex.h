// Finds the few keys that a pattern may match, without trying all the others.
#pragma once

#include "Support/LLVM.h"

#include "llvm/ADT/DenseMap.h"

#include <string>

namespace ckpt {

class KeyIndex {
public:
  using Positions = SmallVector<uint32_t, 2>;

  void add(StringRef key, uint32_t position);

  /// A short list of candidates that includes every key which starts with the segments `start` and
  /// contains the segments of `others`. It may include other keys too. Null if the arguments rule
  /// out nothing.
  Positions *narrowest(StringRef start, ArrayRef<std::string> others);

private:
  /// Keyed by the hash of one segment, or of a prefix of whole segments.
  llvm::DenseMap<uint64_t, Positions> lists;
  Positions none;
};

} // namespace ckpt
