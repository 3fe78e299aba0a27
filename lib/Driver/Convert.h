// One run of ckpt-opt: open, transform, save, report.
#pragma once

#include "Driver/Messages.h"
#include "Driver/Request.h"

namespace ckpt {

/// Prints what it has to say, and returns the status to exit with.
ExitStatus convert(const Request &request);

} // namespace ckpt
