// Compiles rule files, with what they include, into a checked pack.
#pragma once

#include "Rules/Compile/Diagnostics.h"
#include "Target/Profiles.h"

namespace ckpt {

struct CompiledRules {
  /// What a Program runs. Its files are named by their paths, for messages.
  std::string pack;
  /// What `ckpt-rules compile` writes for sharing: only the sources, without absolute paths.
  std::string portablePack;
  /// Every file that was read.
  std::vector<std::string> paths;
};

bool isRulePack(StringRef bytes);

/// Each path is a rule file or a pack, and all share one namespace. If `profiles` is not null, a
/// torch class that no release has is reported too.
Expected<CompiledRules> compileRules(ArrayRef<std::string> paths, const Profiles *profiles,
                                     RuleDiagnostics &diagnostics);

} // namespace ckpt
