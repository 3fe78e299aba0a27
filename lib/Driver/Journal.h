// Records, in the output folder, which files a batch has written and which of them are up to date.
#pragma once

#include "Driver/Jobs.h"

#include "llvm/Support/JSON.h"

#include <map>

namespace ckpt {

/// What the journal knows of one job.
struct Standing {
  /// Whether the options, the rules, the inputs and the output are unchanged since the job last
  /// finished.
  bool done = false;
  /// The files that the job wrote earlier from this input, and that are unchanged since. Maps each
  /// name in the output folder to the file's version. The job may replace only these files.
  std::map<std::string, std::string> own;
  /// The path of the job's receipt, relative to the output folder. A receipt is a JSON file that
  /// records a finished job.
  std::string receipt;
  /// The contents of the new receipt, except for the member `files`, which is added after the job
  /// and has the form of `own`.
  llvm::json::Object record;
};

/// Each finished job has a receipt of its own, so jobs on many machines need no lock.
class Journal {
public:
  Journal(const Listing &listing, StringRef folder, const Request &request, const Plan &plan,
          const Registry &registry);

  /// Call this before the job starts, so that an input that changes during the job is not recorded
  /// as converted.
  Standing standingOf(const Job &job) const;
  /// Writes the receipt of a job whose output is on this machine.
  Error add(const Job &job, Standing standing) const;

private:
  const Listing &listing;
  std::string folder, settings;
  /// Whether every file in a job's output folder belongs to the job. If the job writes only shards,
  /// the other files there are the user's.
  bool ownsAllFiles;
};

} // namespace ckpt
