// Writes the files of a result that is a folder. In a dry run, or if an existing folder must be
// kept, the files are only checked.
#pragma once

#include "Driver/Convert.h"

namespace ckpt {

class FolderOutput {
public:
  FolderOutput(const Request &request, const Destination &destination);

  /// Call this before adding the first file.
  Error create(Readers readers);
  Error add(StringRef name, Producer produce);
  /// Finishes the folder. If `inspect` is not null, it checks the finished folder.
  Error commit(Inspector inspect);

private:
  const Request &request;
  StringRef path;
  /// Whether the folder exists and may not be replaced. Its files must then be identical to the
  /// result's.
  bool isTaken;
  OutputTerms terms;
  std::optional<OutputFolder> folder;
};

/// Succeeds if `file` already holds exactly what `produce` writes. Otherwise fails with a message
/// that names `output`.
Error confirmOutput(StringRef output, StringRef file, Producer produce);

} // namespace ckpt
