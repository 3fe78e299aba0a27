// The passes that depend on no particular torch class, and so are written in C++.
#pragma once

#include "Passes/Registry.h"

namespace ckpt {

std::vector<Pass> generalPasses();

Error stripPrefix(PassReporter &reporter, StringRef prefix);
Error addPrefix(PassReporter &reporter, StringRef prefix);
Error selectPath(PassReporter &reporter, StringRef path);
Error extractStateDicts(PassReporter &reporter);
Error castFloats(PassReporter &reporter, StringRef type);

} // namespace ckpt
