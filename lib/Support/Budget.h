// Bounds what is built from a file by the size of that file.
#pragma once

#include "Support/Errors.h"

#include "llvm/Support/MathExtras.h"

namespace ckpt {

/// Compression and shared references let a few bytes expand to any number of values, so readers
/// charge a budget for what they build. One unit is roughly the time and memory of one scalar.
class Budget {
public:
  Budget();

  void admitInput(uint64_t bytes);

  /// Fails once the budget is exceeded. `what` names the cause in the message, as in "its opcodes".
  Error spend(uint64_t units, const char *what) {
    spent = llvm::SaturatingAdd(spent, units);
    return spent <= allowed ? Error::success() : exceeded(what);
  }

  /// The units for copying or hashing a string.
  static uint64_t costOf(StringRef text) { return text.size() / 8; }

private:
  Error exceeded(const char *what) const;

  uint64_t allowed, spent = 0;
};

} // namespace ckpt
