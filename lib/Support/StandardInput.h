// Copies the standard input to a file, since a checkpoint is read out of order and more than once.
#pragma once

#include "Support/LLVM.h"

#include <string>

namespace ckpt {

/// The first call reads the whole standard input. The returned path is valid until the process
/// ends, when the file disappears.
Expected<std::string> keepStandardInput();

} // namespace ckpt
