// Parses one rule file into a syntax tree. ANTLR, and its exceptions, stop here.
#pragma once

#include "Rules/Compile/Diagnostics.h"
#include "Rules_generated.h"

namespace ckpt {

/// Fills in the declarations and passes of `file` from its source, or reports why it cannot.
void parseRules(fb::FileT &file, RuleDiagnostics &diagnostics);

} // namespace ckpt
