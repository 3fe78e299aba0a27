// Describes the file at a path, so that a later comparison shows whether it has changed.
#pragma once

#include "Support/LLVM.h"

#include <optional>
#include <string>

namespace ckpt {

/// The size and modification time of a file, as text. Returns nothing if there is no file.
std::optional<std::string> versionOfFile(const Twine &path);

/// Like versionOfFile, with the device and inode numbers added. Empty if there is no file.
std::string stateOfFile(const Twine &path);

} // namespace ckpt
