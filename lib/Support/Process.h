// Runs another program, and returns the last line that it prints.
#pragma once

#include "Support/LLVM.h"

#include <string>

namespace ckpt {

struct Answer {
  bool succeeded;
  /// From the standard output if the program succeeded, and otherwise from the standard error.
  std::string lastLine;
};

/// `command[0]` is the path of the program.
Expected<Answer> ask(ArrayRef<StringRef> command);

} // namespace ckpt
