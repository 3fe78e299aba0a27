// Ties a printed text to the file that it refers to.
#pragma once

#include "Support/MappedFile.h"

namespace ckpt {

/// "SIZE:CONTENT:SEAL". The content is a hash of both ends of the file. The seal is one of its
/// inode and time, which tell this copy from any other.
std::string fingerprint(const MappedFile &file);

/// Opens the file that a text names, if it is the one with that fingerprint. Outside the text's
/// folder, nothing is opened unless the seal fits, so a stranger's text cannot reach there.
Expected<std::unique_ptr<MappedFile>> openFingerprinted(StringRef name, StringRef expected,
                                                        StringRef textPath);

} // namespace ckpt
