// The endings by which loaders, and people, tell what a file holds.
#pragma once

#include "Formats/Formats.h"
#include "Formats/ShardIndex.h"

namespace ckpt {

constexpr StringRef checkpointSuffixes[] = {
    ".pth.tar", ".pt.tar", ".pth", ".pt", ".bin", ".ckpt", ".pkl", ".safetensors", indexSuffix};

/// Which of those a name ends in, as it spells it; or "".
inline StringRef suffixOf(StringRef name) {
  const StringRef *found = llvm::find_if(
      checkpointSuffixes, [&](StringRef suffix) { return name.ends_with_insensitive(suffix); });
  return name.take_back(found == std::end(checkpointSuffixes) ? 0 : found->size());
}

inline bool isNamedForTorchLoad(StringRef name) {
  std::string suffix = suffixOf(name).lower();
  return !suffix.empty() && suffix != indexSuffix && !formatBySuffix(suffix);
}

} // namespace ckpt
