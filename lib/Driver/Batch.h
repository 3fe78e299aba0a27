// Converts many files in one run, and sums up what became of each.
#pragma once

#include "Driver/Convert.h"

namespace ckpt {

struct BatchRequest {
  /// Files and folders.
  std::vector<std::string> inputs;
  std::string outputFolder;
  unsigned width = 1;
  /// A file for Listing::parse, if the inputs and the output folder are paths in that.
  std::string listing;
};

/// Each file's report starts as `remarks`.
Expected<ExitStatus> convertAll(const BatchRequest &batch, const Converter &converter,
                                Report &remarks);

/// Prints, as JSON, the jobs of a listing and their standing, for `ckpt_opt.convert_many` to do.
/// Each output keeps its input's path, without the first folder.
Expected<ExitStatus> printPlan(const BatchRequest &batch, const Converter &converter);

} // namespace ckpt
