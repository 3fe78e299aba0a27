// Finds the files of a batch, and names their outputs.
#pragma once

#include "Driver/Listing.h"
#include "Driver/Request.h"

namespace ckpt {

struct Job {
  std::string input;
  /// Of the output, inside the output folder.
  std::string name;
  /// The files that `input` lists, if it is the index of a sharded set, or holds, if it is a
  /// folder.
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

/// Whether a folder is converted as a whole. The files of other ranks can each be converted as a
/// shard.
bool isOneJob(const FolderNames &names, const Request &request);

/// The files at any depth, but for those in hidden folders.
Expected<std::vector<std::string>> filesBelow(const Listing &listing, StringRef folder);

/// Files keep their order. A folder gives its checkpoints at any depth, in the order of their
/// names.
Jobs findJobs(const Listing &listing, ArrayRef<BatchInput> inputs, StringRef outputFolder,
              const Request &request);

} // namespace ckpt
