// Finds the mistakes in a rule program before it meets a checkpoint.
#pragma once

#include "Rules/Diagnostics.h"
#include "Rules/Program.h"
#include "Target/Profiles.h"

namespace ckpt {

void checkRules(const Program &program, const Profiles *profiles, RuleDiagnostics &diagnostics);

} // namespace ckpt
