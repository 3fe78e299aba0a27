// Converts many files in one run, and sums up what became of each.
#pragma once

#include "Driver/Convert.h"

namespace ckpt {

struct BatchRequest {
  /// Files and folders.
  std::vector<std::string> inputs;
  std::string outputFolder;
  unsigned width = 1;
  /// The path of a JSON file for Listing::parse, or "". If it is given, `inputs` and `outputFolder`
  /// are paths in that listing, not on this machine.
  std::string listing;
};

/// Each file's report starts as `remarks`.
Expected<ExitStatus> convertAll(const BatchRequest &batch, const Converter &converter,
                                Report &remarks);

/// Prints the jobs of `batch.listing` and the Standing of each as JSON, for `ckpt_opt.convert_many`
/// to run. An output is named after its input's path without the first folder: `a/b/c.pth` gives
/// `b/c.pth`.
Expected<ExitStatus> printPlan(const BatchRequest &batch, const Converter &converter);

} // namespace ckpt
