// The modules that protocol 2 spells as Python 2 did.
#pragma once

#include "Support/LLVM.h"

namespace ckpt {

/// The name that the IR uses for a module of a pickle below protocol 3.
StringRef modernModule(StringRef module);

/// The spelling of a module that both Pythons read under protocol 2.
StringRef portableModule(StringRef module);

/// Whether Python 3 takes this name, below protocol 3, for one of Python 2's library modules.
bool isRemappedModule(StringRef module);

} // namespace ckpt
