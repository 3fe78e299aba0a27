// The passes that know no class, and so are written in C++.
#pragma once

#include "Passes/Registry.h"

namespace ckpt {

std::vector<Pass> generalPasses();

Error stripPrefix(Voice &voice, StringRef prefix);
Error addPrefix(Voice &voice, StringRef prefix);
Error selectPath(Voice &voice, StringRef path);
Error extractStateDicts(Voice &voice);
Error castFloats(Voice &voice, StringRef type);

} // namespace ckpt
