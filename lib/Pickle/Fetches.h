// Finds out which slots of its memo a pickle reads again.
#pragma once

#include "Support/LLVM.h"

#include "llvm/ADT/BitVector.h"

#include <optional>

namespace ckpt {

/// A pickler memoizes every tuple and string, and few are ever fetched. A value that is not belongs
/// to the one node that takes it from the stack.
class Fetches {
public:
  /// `pickle` may be damaged, and may go on after its end.
  explicit Fetches(StringRef pickle);

  bool includes(uint64_t slot) const { return !isKnown || (slot < slots.size() && slots[slot]); }

private:
  enum class End : uint8_t { Paused, Stopped, Unknown };

  Fetches() = default;
  /// Goes on from `at` until it has reached or passed `pause`.
  End scan(StringRef pickle, size_t &at, size_t pause);
  static std::optional<size_t> guessOpcodeNear(StringRef pickle, size_t position);
  [[gnu::noinline]] void growTo(size_t slot);

  llvm::BitVector slots;
  bool putsByIndex = false, putsInOrder = false, isKnown = false;
};

} // namespace ckpt
