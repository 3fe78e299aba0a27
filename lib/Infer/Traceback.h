// Drafts rules from the keys that an error of `load_state_dict` lists.
#pragma once

#include "Support/LLVM.h"

#include <string>

namespace ckpt {

/// Returns the text of a rule file, or "" if no keys in the message can be paired.
Expected<std::string> rulesForTraceback(StringRef message);

} // namespace ckpt
