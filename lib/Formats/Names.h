// The endings by which loaders, and people, tell what a file holds.
#pragma once

#include "Formats/Formats.h"
#include "Formats/WeightsName.h"

namespace ckpt {

constexpr StringRef checkpointSuffixes[] = {
    ".pth.tar", ".pt.tar", ".pth", ".pt", ".bin", ".ckpt", ".pkl", ".safetensors", ".index.json"};

/// The checkpoint suffix that `name` ends in, in the case in which `name` has it, or "". The suffix
/// of an index may include a variant, as in `.index.fp16.json`.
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
