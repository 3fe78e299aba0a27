// Converts one input, and writes the result to its destination.
#pragma once

#include "Driver/Messages.h"
#include "Driver/Request.h"

namespace ckpt {

/// Compares a result with its input, before the result is moved to its final path. Differences are
/// reported as errors.
using OutputCheck = std::function<Error(StringRef input, StringRef written, const Plan &,
                                        const Registry &, Report &)>;
using CheckMaker = Expected<OutputCheck> (*)(StringRef device);

/// Where one result goes.
struct Destination {
  /// Empty if no output was named.
  StringRef path;
  /// If false, an existing output is left alone, and the conversion fails unless that output is
  /// identical to the result.
  bool mayReplace = true;
  /// Called after a successful conversion, just before the result appears at `path`. An error
  /// discards the result.
  function_ref<Error()> announce;
  /// If this is not null and the result is a single file, it receives the line of Python that loads
  /// the file.
  std::string *loadingCode = nullptr;
};

/// All that the conversions of one run share.
struct Converter {
  /// Errors go into `report`. The graph is never freed, because the process is expected to end
  /// soon.
  ExitStatus convert(StringRef input, const Destination &destination, Report &report) const;

  const Request &request;
  const Registry &registry;
  Plan plan;
  CheckMaker makeCheck;
};

} // namespace ckpt
