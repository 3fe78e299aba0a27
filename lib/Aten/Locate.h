// Finds the program ckpt-aten, or has it built for the PyTorch that is installed.
#pragma once

#include "Support/LLVM.h"

#include <string>

namespace ckpt {

/// The program that CKPT_ATEN names; or the one beside ours, as in a build tree; or else the one
/// that its build.py gives for the Python beside us or on the path. Fails with CannotCheck.
Expected<std::string> locateEngine();

/// How to get an engine that has CUDA.
std::string adviceForCuda();

} // namespace ckpt
