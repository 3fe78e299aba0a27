// Shows what ckpt-info has found, to a person or as JSON.
#pragma once

#include "Info/Examination.h"
#include "Info/Explain.h"

#include "llvm/Support/JSON.h"

namespace ckpt {

struct FileSummary {
  std::string path;
  /// Null if the file could not be read; `report` then says why.
  std::unique_ptr<Examination> file;
  std::vector<Verdict> timeline;
  std::string restrictedObstacle;
  /// The release that was asked about, if any. All the reasons against it are in `report`.
  std::optional<Release> target;
  Verdict verdict;
  Report report;
  /// The fix for `target`, or else for the newest release. Empty if the file works there.
  Fix fix;
};

/// What several files have in common.
struct Consensus {
  std::vector<const Profile *> releases;
  /// If `releases` is empty: a release that all the files can be converted for, and the commands.
  const Profile *meetingPoint = nullptr;
  std::vector<std::string> commands;
};

void printSummary(raw_ostream &out, const FileSummary &summary);
void printConsensus(raw_ostream &out, const Consensus &consensus);
void printExplanation(raw_ostream &out, const Explanation &explanation);

llvm::json::Value toJson(const FileSummary &summary);
llvm::json::Value toJson(const Consensus &consensus);

} // namespace ckpt
