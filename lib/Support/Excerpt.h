// Shows the start of a list of names in a message.
#pragma once

#include "Support/LLVM.h"

#include <string>

namespace ckpt {

/// The first few names in quotes, and how many more there are.
std::string quoteSome(ArrayRef<std::string> names);

} // namespace ckpt
