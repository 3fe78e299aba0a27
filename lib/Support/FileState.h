// What is at a path at one time, to tell later whether it is still there.
#pragma once

#include "Support/LLVM.h"

#include <optional>
#include <string>

namespace ckpt {

/// The size and time of a file, as text; nothing if there is no file.
std::optional<std::string> versionOfFile(const Twine &path);

/// The version, and which file it is. Empty if there is none.
std::string stateOfFile(const Twine &path);

} // namespace ckpt
