// Reads files that lie in a store which only the Python package reaches.
//
// The package makes an empty file of the right size for each, and fills in the ranges that it is
// asked for. No page can be read before it has been filled: touching one asks for it.
#pragma once

#include "Support/LLVM.h"

namespace ckpt {

/// The files below `folder` are such copies. A request on `socket` is lines of an offset, a size
/// and a path in hexadecimal, and then an empty line. One byte answers it.
void useMirror(StringRef folder, int socket);
bool usesMirror();
bool isMirrored(StringRef path);

/// For the mapping of such a file, which starts without any access.
void watchMapping(StringRef path, StringRef mapping);
void forgetMapping(StringRef mapping);

/// Asks for many ranges at once. The kernel cannot ask, so this must come before it reads any.
void fetchFromMirror(ArrayRef<StringRef> ranges);

} // namespace ckpt
