// One run of ckpt-opt: open, transform, save, report.
#pragma once

#include "Driver/Messages.h"
#include "Driver/Request.h"

namespace ckpt {

/// Compares a result, which is not in place yet, with its input. Differences become errors.
using OutputCheck = std::function<Error(StringRef input, StringRef written, const Plan &,
                                        const Registry &, Report &)>;
using CheckMaker = Expected<OutputCheck> (*)(StringRef device);

/// Prints what it has to say, and returns the status to exit with. `makeCheck` is for --verify.
ExitStatus convert(const Request &request, CheckMaker makeCheck);

} // namespace ckpt
