// `--emit=pretrained`: writes a folder that `from_pretrained` loads.
#pragma once

#include "Driver/Convert.h"

namespace ckpt {

/// Converts each set of weights of a repository, or any other checkpoint with a lent config.
Error convertRepository(const Converter &converter, StringRef input, const Destination &destination,
                        const OutputCheck &check, Report &report);

} // namespace ckpt
