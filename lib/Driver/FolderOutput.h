// Takes the files of a result that is a folder: to write them, or only to check them.
#pragma once

#include "Driver/Convert.h"

namespace ckpt {

class FolderOutput {
public:
  FolderOutput(const Request &request, const Destination &destination);

  /// Comes before the first file.
  Error create(Readers readers);
  Error add(StringRef name, Producer produce);
  /// `inspect` sees the finished folder, unless it is null.
  Error commit(Inspector inspect);

private:
  const Request &request;
  StringRef path;
  /// A batch keeps a folder that is there, which must hold the very result.
  bool isTaken;
  OutputTerms terms;
  std::optional<OutputFolder> folder;
};

/// An output that is there already, and is this very result, counts as written.
Error confirmOutput(StringRef output, StringRef file, Producer produce);

} // namespace ckpt
