// Finds the program ckpt-aten, or has it built for the PyTorch that is installed.
#pragma once

#include "Support/LLVM.h"

#include <string>

namespace ckpt {

/// Returns the first of: the program that CKPT_ATEN names; a ckpt-aten beside this executable, as
/// in a build tree; the program that build.py provides. build.py runs under the python3 beside this
/// executable, or else the one on PATH. Fails with CannotCheck.
Expected<std::string> locateEngine();

/// How to get an engine that has CUDA.
std::string adviceForCuda();

} // namespace ckpt
