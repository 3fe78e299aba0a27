// Adapts the commands in an explanation's cure to one file, by trying them on that file.
#pragma once

#include "Driver/Request.h"

namespace ckpt {

/// Returns `cure` with `FILE` in place of the placeholder `{file}`.
std::string cureForAnyFile(StringRef cure);

/// Returns `cure` with its commands filled in for `path`. A command that does not work on the file
/// is replaced by the reason why. `given` holds the user's own options.
std::string cureForFile(StringRef cure, StringRef path, const Request &given,
                        const Registry &registry);

} // namespace ckpt
