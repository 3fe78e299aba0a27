// Asks a Python interpreter what it has installed.
#pragma once

#include "Support/LLVM.h"

#include <string>

namespace ckpt {

struct Environment {
  std::string torch, python;
  std::string numpy; ///< Empty if it has none.
};

/// Returns the interpreter's path. A failure is a UsageError.
Expected<std::string> findInterpreter(StringRef name);

/// Runs the interpreter, which never sees a checkpoint. A failure is a UsageError.
Expected<Environment> probeEnvironment(StringRef interpreter);

} // namespace ckpt
