// The names that `--accept` takes for losses and risks that do not come from a pass.
#pragma once

#include "Support/LLVM.h"

namespace ckpt::losses {

constexpr StringRef trailingBytes = "trailing-bytes", archiveEntries = "archive-entries",
                    fileMetadata = "file-metadata", tensorAttributes = "tensor-attributes",
                    sharedStorage = "shared-storage", plainData = "plain-data",
                    uncheckedClass = "unchecked-class", optimizerState = "optimizer-state",
                    otherRanks = "other-ranks", missingRank = "missing-rank",
                    otherConfig = "other-config", outsideLinks = "outside-links",
                    installedCode = "installed-code", parameterOrder = "parameter-order";

constexpr StringRef all[] = {trailingBytes, archiveEntries, fileMetadata,   tensorAttributes,
                             sharedStorage, plainData,      uncheckedClass, optimizerState,
                             otherRanks,    missingRank,    otherConfig,    outsideLinks,
                             installedCode, parameterOrder};

} // namespace ckpt::losses
