// The endings by which loaders, and people, tell what a file holds.
#pragma once

#include "Formats/Formats.h"
#include "Formats/WeightsName.h"

namespace ckpt {

constexpr StringRef checkpointSuffixes[] = {
    ".pth.tar", ".pt.tar", ".pth", ".pt", ".bin", ".ckpt", ".pkl", ".safetensors", ".index.json"};

/// Which of those a name ends in, as it spells it; or "". That of an index can name a variant.
inline StringRef checkpointSuffixOf(StringRef name) {
  const StringRef *found = llvm::find_if(
      checkpointSuffixes, [&](StringRef suffix) { return name.ends_with_insensitive(suffix); });
  return found == std::end(checkpointSuffixes) ? indexSuffixOf(name)
                                               : name.take_back(found->size());
}

inline bool isNamedForTorchLoad(StringRef name) {
  std::string suffix = checkpointSuffixOf(name).lower();
  return !suffix.empty() && indexSuffixOf(suffix).empty() && !formatBySuffix(suffix);
}

} // namespace ckpt
