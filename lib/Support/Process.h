// Runs another program for one line of text.
#pragma once

#include "Support/LLVM.h"

#include <string>

namespace ckpt {

struct Answer {
  bool succeeded;
  /// Of its standard output if it succeeded, and otherwise of its standard error.
  std::string lastLine;
};

/// The first word is the program's path.
Expected<Answer> ask(ArrayRef<StringRef> command);

} // namespace ckpt
