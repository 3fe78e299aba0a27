// Ties a printed text to the file that it refers to.
//
// The text gives only that file's name and a hash of its content, so it is the same wherever the
// file lies. The user's cache folder remembers where that was.
#pragma once

#include "Support/MappedFile.h"

namespace ckpt {

/// Returns "SIZE:ENDS:PROOF", and notes the file in the cache. ENDS is a hash of both ends of the
/// file. PROOF is a hash of all of it if `readsAll`, and otherwise of its inode and time.
std::string rememberFingerprint(const MappedFile &file, bool readsAll);

/// Opens the file that a text names, provided that it has the `expected` fingerprint. A file
/// outside the text's folder is opened only if this user has printed that very copy, so a
/// stranger's text cannot read other files.
Expected<std::unique_ptr<MappedFile>> openFingerprinted(StringRef name, StringRef expected,
                                                        StringRef textPath);

} // namespace ckpt
