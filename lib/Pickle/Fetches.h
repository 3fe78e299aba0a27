// Scans a pickle ahead of reading it, to find which memo slots it fetches.
#pragma once

#include "Support/LLVM.h"

#include "llvm/ADT/BitVector.h"

#include <optional>

namespace ckpt {

/// A pickler memoizes every tuple and string, but few are ever fetched. A value that is never
/// fetched is unshared: only the node that takes it from the stack refers to it.
class Fetches {
public:
  /// `pickle` may be damaged, and may have other bytes after STOP. If the scan fails, every slot
  /// counts as fetched.
  explicit Fetches(StringRef pickle);

  bool includes(uint64_t slot) const { return !isKnown || (slot < slots.size() && slots[slot]); }

private:
  enum class End : uint8_t { Paused, Stopped, Unknown };

  Fetches() = default;
  /// Scans opcodes from `at`, advancing it, until it reaches or passes `pause`.
  End scan(StringRef pickle, size_t &at, size_t pause);
  static std::optional<size_t> guessOpcodeNear(StringRef pickle, size_t position);
  [[gnu::noinline]] void growTo(size_t slot);

  llvm::BitVector slots;
  bool putsByIndex = false, putsInOrder = false, isKnown = false;
};

} // namespace ckpt
