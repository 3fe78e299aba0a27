// `--emit=pretrained`: writes a folder that `from_pretrained` loads.
#pragma once

#include "Driver/Convert.h"

namespace ckpt {

/// Converts each set of weights in a Hugging Face repository. Any other checkpoint borrows a
/// config, from `--config` or from beside the checkpoint.
Error convertRepository(const Converter &converter, StringRef input, const Destination &destination,
                        const OutputCheck &check, Report &report);

} // namespace ckpt
