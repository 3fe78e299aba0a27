// Writes a file or a folder so that it appears whole or not at all.
#pragma once

#include "Support/LLVM.h"

#include <deque>
#include <string>

namespace ckpt {

/// A link in the list of what a signal handler must remove.
struct UnfinishedPath {
  std::string path;
  const UnfinishedPath *next = nullptr;
};

using Producer = function_ref<Error(raw_ostream &)>;
/// Is shown finished output under a temporary path, and can still keep it from appearing.
using Inspector = function_ref<Error(StringRef path)>;

/// Puts what `produce` writes at `path`. A file that is there already is replaced only by one that
/// has been synced, and keeps its permissions; a symbolic link is followed. "-" is the standard
/// output.
Error writeFile(StringRef path, Producer produce, Inspector inspect = nullptr);

/// A folder that is filled under a hidden name, and removed unless it is committed.
class OutputFolder {
public:
  OutputFolder() = default;
  OutputFolder(const OutputFolder &) = delete;
  OutputFolder &operator=(const OutputFolder &) = delete;
  ~OutputFolder();

  /// There must be nothing at `path`, or an empty folder.
  Error create(StringRef path);
  Error add(StringRef name, Producer produce);
  Error commit(Inspector inspect = nullptr);

private:
  std::string target;
  /// The hidden folder, then its files.
  std::deque<UnfinishedPath> made;
};

/// Writes to an open descriptor, which errors call `name`.
Error writeToDescriptor(int descriptor, StringRef name, Producer produce);

/// Removes what writeFile or an OutputFolder is working on. Safe in a signal handler.
void discardUnfinishedOutput();

} // namespace ckpt
