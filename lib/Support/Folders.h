// Keeps a name that comes from a file within a folder.
#pragma once

#include "Support/LLVM.h"

#include <optional>
#include <string>

namespace ckpt {

/// The path that `name` has from `folder`, with no `..` of its own, or nothing if it leads outside.
/// Only the text is judged: a symbolic link is the choice of the folder's owner.
std::optional<std::string> pathWithin(StringRef folder, StringRef name);

} // namespace ckpt
