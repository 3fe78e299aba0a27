// `--emit=python`: writes a TorchScript archive as a folder of Python and weights.
#pragma once

#include "Driver/Convert.h"

namespace ckpt {

Error convertToPackage(const Converter &converter, StringRef input, const Destination &destination,
                       Report &report);

/// Whether `path` looks like a folder that `convertToPackage` has written.
bool isPackage(StringRef path);

/// Why the archive cannot become a package for the plan's target, or "".
std::string obstacleToPackage(StringRef input, const Plan &plan, const Registry &registry);

} // namespace ckpt
