// `ckpt-rules format`: indents and spaces a rule file.
#pragma once

#include "Rules/Compile/Diagnostics.h"

namespace ckpt {

/// Changes only white space, and keeps the author's line breaks. A file that does not parse fails,
/// after its mistakes have gone to `diagnostics`.
Expected<std::string> formatRules(StringRef name, StringRef source, RuleDiagnostics &diagnostics);

} // namespace ckpt
