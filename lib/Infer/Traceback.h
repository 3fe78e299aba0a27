// Drafts rules from the keys that an error of `load_state_dict` lists.
#pragma once

#include "Support/LLVM.h"

#include <string>

namespace ckpt {

/// The text of a rule file, or "" if the message pairs no keys.
Expected<std::string> rulesForTraceback(StringRef message);

} // namespace ckpt
