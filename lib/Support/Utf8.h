// Checks whether Python can unpickle a byte string as text.
#pragma once

#include "Support/LLVM.h"

namespace ckpt {

/// Whether `text` is UTF-8, in which lone surrogates are allowed.
bool isPythonText(StringRef text);

} // namespace ckpt
