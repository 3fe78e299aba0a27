// Release numbers of PyTorch, Python and NumPy.
#pragma once

#include "Support/LLVM.h"

#include "llvm/Support/VersionTuple.h"

#include <optional>

namespace ckpt {

/// Parts left out compare as zero.
using Version = llvm::VersionTuple;

inline std::optional<Version> parseVersion(StringRef text) {
  Version version;
  return version.tryParse(text) ? std::nullopt : std::optional(version);
}

} // namespace ckpt
