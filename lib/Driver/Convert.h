// Converts one input, and puts the result where it is to go.
#pragma once

#include "Driver/Messages.h"
#include "Driver/Request.h"

namespace ckpt {

/// Compares a result, which is not in place yet, with its input. Differences become errors.
using OutputCheck = std::function<Error(StringRef input, StringRef written, const Plan &,
                                        const Registry &, Report &)>;
using CheckMaker = Expected<OutputCheck> (*)(StringRef device);

/// Where one result goes.
struct Destination {
  /// Empty for none.
  StringRef path;
  /// If not, what is at `path` already must be the very result, and stays.
  bool mayReplace = true;
  /// Runs once all has gone well, just before the result appears, which it can still prevent.
  function_ref<Error()> announce;
  /// If this is not null, it gets the line of Python that loads a result of one file.
  std::string *loadingCode = nullptr;
};

/// All that the conversions of one run share.
struct Converter {
  /// What goes wrong goes into `report`. It keeps the file's memory, for the process to end soon.
  ExitStatus convert(StringRef input, const Destination &destination, Report &report) const;

  const Request &request;
  const Registry &registry;
  Plan plan;
  CheckMaker makeCheck;
};

} // namespace ckpt
