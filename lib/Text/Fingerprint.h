// Ties a printed text to the file that it refers to.
#pragma once

#include "Support/MappedFile.h"

namespace ckpt {

/// Returns "SIZE:CONTENT:SEAL". CONTENT is a hash of both ends of the file. SEAL is a hash of its
/// inode and modification time, which tell this copy from any other.
std::string fingerprint(const MappedFile &file);

/// Opens the file that a text names, provided that it has the `expected` fingerprint. A file
/// outside the text's folder is opened only if the seal matches, so a stranger's text cannot read
/// such files.
Expected<std::unique_ptr<MappedFile>> openFingerprinted(StringRef name, StringRef expected,
                                                        StringRef textPath);

} // namespace ckpt
