// Remembers, in the output folder, which conversions of a batch are done.
#pragma once

#include "Driver/Jobs.h"

#include "llvm/ADT/StringSet.h"

namespace ckpt {

/// A line for each finished job: a digest of the options, the rules, and the size and time of its
/// input and its output. If any of those changes, the job is done again.
class Journal {
public:
  Journal(StringRef folder, const Request &request, const Plan &plan, const Registry &registry);

  bool lists(const Job &job) const { return finished.contains(digestOf(job, stateOfInputs(job))); }
  /// Take this before the job starts, so that an input that changes meanwhile is not recorded.
  static std::string stateOfInputs(const Job &job);
  Error add(const Job &job, StringRef inputs) const;

private:
  std::string digestOf(const Job &job, StringRef inputs) const;

  std::string folder, path, settings;
  llvm::StringSet<> finished;
};

} // namespace ckpt
