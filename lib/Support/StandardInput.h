// Makes a file of the standard input, since a checkpoint is read out of order and more than once.
#pragma once

#include "Support/LLVM.h"

#include <string>

namespace ckpt {

/// The first call reads all of it. The path is valid until the process ends, and then gone.
Expected<std::string> keepStandardInput();

} // namespace ckpt
