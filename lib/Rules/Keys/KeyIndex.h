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

  /// A short list that has every key which starts with the segments `start`, and has those of
  /// `others` anywhere. It may have more. Null if they rule out nothing.
  Positions *narrowest(StringRef start, ArrayRef<std::string> others);

private:
  /// By the hash of a segment, or of all the segments up to one.
  llvm::DenseMap<uint64_t, Positions> lists;
  Positions none;
};

} // namespace ckpt
