// Finds the files of a batch, and names their outputs.
#pragma once

#include "Driver/Listing.h"
#include "Driver/Request.h"

namespace ckpt {

struct Job {
  std::string input;
  /// The output's path, relative to the output folder.
  std::string name;
  /// If `input` is the index of a sharded set, the files that it lists. If `input` is a folder, the
  /// files in it.
  std::vector<std::string> shards;
  /// Why the job cannot be run, or "".
  std::string obstacle;
};

struct Jobs {
  std::vector<Job> all;
  /// The files in input folders that are skipped: they are not named like checkpoints, or they
  /// repeat a repository's weights in another format.
  std::vector<std::string> ignored;
};

/// A file or folder that the user has named.
struct BatchInput {
  std::string path;
  /// Its name inside the output folder. Empty for a folder whose files go directly into the output
  /// folder.
  std::string name;
};

/// Whether a folder with these entries is converted as one checkpoint, rather than file by file. A
/// folder with a file for each rank can go either way, depending on the output that is requested.
bool isOneJob(const FolderNames &names, const Request &request);

/// Lists the files at any depth, except those in hidden folders.
Expected<std::vector<std::string>> filesBelow(const Listing &listing, StringRef folder);

/// The jobs are in the order of `inputs`. A folder contributes its checkpoints at any depth, sorted
/// by name.
Jobs findJobs(const Listing &listing, ArrayRef<BatchInput> inputs, StringRef outputFolder,
              const Request &request);

} // namespace ckpt
