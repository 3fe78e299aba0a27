// The conversion of one file: open, transform, save.
#pragma once

#include "Driver/Messages.h"
#include "Driver/Request.h"

namespace ckpt {

/// Compares a result, which is not in place yet, with its input. Differences become errors.
using OutputCheck = std::function<Error(StringRef input, StringRef written, const Plan &,
                                        const Registry &, Report &)>;
using CheckMaker = Expected<OutputCheck> (*)(StringRef device);

/// All that the conversions of one run share.
struct Converter {
  /// What goes wrong goes into `report`. It keeps the file's memory, for the process to end soon.
  ExitStatus convert(StringRef input, StringRef output, Report &report) const;

  const Request &request;
  const Registry &registry;
  Plan plan;
  CheckMaker makeCheck;
};

} // namespace ckpt
