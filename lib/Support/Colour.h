// Colours the labels of messages, on a terminal and unless NO_COLOR is set.
#pragma once

#include "Support/LLVM.h"

#include <string>

namespace ckpt {

/// Whether the standard error takes colour. The first answer stands for the whole run.
bool decideOnColour();

/// "error", "warning", "note" or "help", with its colon and a space, for the standard error.
std::string label(StringRef severity);

} // namespace ckpt
