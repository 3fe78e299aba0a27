// Finds the mistakes in a rule program before it meets a checkpoint.
#pragma once

#include "Rules/Compile/Diagnostics.h"
#include "Rules/Language/Program.h"
#include "Target/Profiles.h"

namespace ckpt {

void checkRules(const Program &program, const Profiles *profiles, RuleDiagnostics &diagnostics);

} // namespace ckpt
