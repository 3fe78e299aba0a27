// Converts many files in one run, and sums up what became of each.
#pragma once

#include "Driver/Convert.h"

namespace ckpt {

struct BatchRequest {
  /// Files and folders.
  std::vector<std::string> inputs;
  std::string outputFolder;
  unsigned width = 1;
};

/// Each file's report starts as `remarks`.
Expected<ExitStatus> convertAll(const BatchRequest &batch, const Converter &converter,
                                Report &remarks);

} // namespace ckpt
