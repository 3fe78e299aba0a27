// Remembers, in the output folder, which outputs of a batch are its own and which are up to date.
#pragma once

#include "Driver/Jobs.h"

#include "llvm/Support/JSON.h"

#include <map>

namespace ckpt {

/// What the journal knows of one job.
struct Standing {
  /// The options, the rules, the inputs and the output are as they were when it was last done.
  bool done = false;
  /// The files that it wrote before, from this input, and that nothing has changed since: their
  /// names in the output folder, and their versions. It may replace these and no others.
  std::map<std::string, std::string> own;
  /// The name of its receipt in the output folder.
  std::string receipt;
  /// What the receipt is to say, but for `files`, which is like `own`.
  llvm::json::Object record;
};

/// Each finished job has a receipt of its own, so jobs on many machines need no lock.
class Journal {
public:
  Journal(const Listing &listing, StringRef folder, const Request &request, const Plan &plan,
          const Registry &registry);

  /// Take this before the job starts, so that an input that changes meanwhile is not recorded.
  Standing standingOf(const Job &job) const;
  /// Writes the receipt of a job whose output is on this machine.
  Error add(const Job &job, Standing standing) const;

private:
  const Listing &listing;
  std::string folder, settings;
  /// Beside mere shards, the other files of a folder are the user's.
  bool ownsAllFiles;
};

} // namespace ckpt
