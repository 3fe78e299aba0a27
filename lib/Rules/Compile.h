// Compiles rule files, with what they include, into a checked pack.
#pragma once

#include "Rules/Diagnostics.h"
#include "Target/Profiles.h"

namespace ckpt {

/// Each path is a rule file or a pack. Together they have one namespace. With `profiles`, a torch
/// class that no release has is reported too.
Expected<std::string> compileRules(ArrayRef<std::string> paths, const Profiles *profiles,
                                   RuleDiagnostics &diagnostics);

} // namespace ckpt
