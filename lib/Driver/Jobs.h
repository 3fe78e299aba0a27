// Finds the files of a batch, and names their outputs.
#pragma once

#include "Driver/Request.h"

namespace ckpt {

struct Job {
  std::string input;
  /// Of the output, inside the output folder.
  std::string name;
  /// Those that `input` lists, if it is the index of a sharded set.
  std::vector<std::string> shards;
  /// Why it cannot be tried, if so.
  std::string obstacle;
};

struct Jobs {
  std::vector<Job> all;
  /// The files in folders that are not named like checkpoints.
  std::vector<std::string> ignored;
};

/// Files keep their order. A folder gives its checkpoints at any depth, in the order of their
/// names.
Expected<Jobs> findJobs(ArrayRef<std::string> inputs, StringRef outputFolder,
                        const Request &request);

} // namespace ckpt
