// Finds out which slots of its memo a pickle reads again.
#pragma once

#include "Support/LLVM.h"

#include "llvm/ADT/BitVector.h"

namespace ckpt {

/// A pickler memoizes every tuple and string, and few are ever fetched. A value that is not belongs
/// to the one node that takes it from the stack.
class Fetches {
public:
  /// `pickle` may be damaged, and may go on after its end.
  explicit Fetches(StringRef pickle);

  bool includes(uint64_t slot) const { return !isKnown || (slot < slots.size() && slots[slot]); }

private:
  bool scan(StringRef pickle);
  [[gnu::noinline]] void growTo(size_t slot);

  llvm::BitVector slots;
  bool isKnown;
};

} // namespace ckpt
