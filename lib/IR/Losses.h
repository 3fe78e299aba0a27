// The names under which `--accept` takes a loss that is no pass's doing.
#pragma once

#include "Support/LLVM.h"

namespace ckpt::losses {

constexpr StringRef trailingBytes = "trailing-bytes", archiveEntries = "archive-entries",
                    fileMetadata = "file-metadata", tensorAttributes = "tensor-attributes",
                    sharedStorage = "shared-storage", plainData = "plain-data";

constexpr StringRef all[] = {trailingBytes,    archiveEntries, fileMetadata,
                             tensorAttributes, sharedStorage,  plainData};

} // namespace ckpt::losses
