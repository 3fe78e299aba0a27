// Writes a file so that it appears whole or not at all.
#pragma once

#include "Support/LLVM.h"

namespace ckpt {

using Producer = function_ref<Error(raw_ostream &)>;

/// Puts what `produce` writes at `path`. A file that is there already is replaced only by one that
/// has been synced, and keeps its permissions; a symbolic link is followed. "-" is the standard
/// output.
Error writeFile(StringRef path, Producer produce);

/// Writes to an open descriptor, which errors call `name`.
Error writeToDescriptor(int descriptor, StringRef name, Producer produce);

/// Removes the file that writeFile is working on. Safe in a signal handler.
void discardUnfinishedOutput();

} // namespace ckpt
