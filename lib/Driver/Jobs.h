// Finds the files of a batch, and names their outputs.
#pragma once

#include "Driver/Listing.h"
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

/// A file or folder that the user has named.
struct BatchInput {
  std::string path;
  /// What it is called inside the output folder. Empty for a folder whose files go straight there.
  std::string name;
};

/// Files keep their order. A folder gives its checkpoints at any depth, in the order of their
/// names.
Jobs findJobs(const Listing &listing, ArrayRef<BatchInput> inputs, StringRef outputFolder,
              const Request &request);

} // namespace ckpt
