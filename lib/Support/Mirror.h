// Reads files that lie in a store which only the Python package reaches.
//
// For each remote file, the package creates a sparse local copy of the right size, and fills in
// ranges on request. A page cannot be read before it is filled: touching it sends a request.
#pragma once

#include "Support/LLVM.h"

namespace ckpt {

/// Treats the files below `folder` as sparse copies, and sends requests on `socket`. A request has
/// a line "offset size path" for each range, with the path in hexadecimal, and ends with an empty
/// line. The reply is one byte.
void useMirror(StringRef folder, int socket);
bool usesMirror();
bool isMirrored(StringRef path);

/// Registers the mapping of a sparse copy, which must start out as PROT_NONE.
void watchMapping(StringRef path, StringRef mapping);
void forgetMapping(StringRef mapping);

/// Fetches many ranges in one request. Call this before passing a range to a system call, since an
/// access by the kernel does not trigger a request.
void fetchFromMirror(ArrayRef<StringRef> ranges);

} // namespace ckpt
