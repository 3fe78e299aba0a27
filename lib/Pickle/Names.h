// Translates between the module names of Python 2, which protocol 2 uses, and those of Python 3.
#pragma once

#include "Support/LLVM.h"

namespace ckpt {

/// The IR's name for a module in a pickle below protocol 3: "builtins" for "__builtin__".
StringRef modernModule(StringRef module);

/// The name that both Python 2 and 3 read under protocol 2: "__builtin__" for "builtins".
StringRef portableModule(StringRef module);

/// Whether Python 3 renames this module when it loads a pickle below protocol 3, because Python 2's
/// standard library had a module of that name, such as "Queue".
bool isRemappedModule(StringRef module);

} // namespace ckpt
