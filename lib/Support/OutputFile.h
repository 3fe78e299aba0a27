// Writes a file or a folder so that it appears whole or not at all.
#pragma once

#include "Support/Readers.h"

#include <deque>
#include <string>

namespace ckpt {

/// A link in the list of what a signal handler must remove.
struct UnfinishedPath {
  std::string path;
  const UnfinishedPath *next = nullptr;
};

using Producer = function_ref<Error(raw_ostream &)>;
/// Checks the finished output while it is under a temporary path. An error discards the output.
using Inspector = function_ref<Error(StringRef path)>;

/// The conditions under which an output appears at its final path.
struct OutputTerms {
  Readers readers;
  /// The result of stateOfFile for the output path when the work began. If unset, writeFile takes
  /// the state when it is called.
  std::optional<std::string> replaced;
  Inspector inspect;
  /// Runs last, when only a rename is left to do. If it fails, no output appears.
  function_ref<Error()> announce;
};

/// Writes the output of `produce` to `path`. An existing file is replaced only if it is writable
/// and has not changed meanwhile, and only after the new file has been synced. A symbolic link is
/// followed. "-" means the standard output.
Error writeFile(StringRef path, Producer produce, const OutputTerms &terms = {});

/// Whether writeFile would write directly to `path`, as for a pipe or a device. Such a write cannot
/// be undone.
bool isWrittenDirectly(StringRef path);

/// Whether the file at `path` holds just what `produce` writes.
Expected<bool> holdsAlready(StringRef path, Producer produce);

/// Fails if the standard output is closed, or rejects even an empty write.
Error checkStandardOutput();

/// A folder that is filled under a hidden name, and removed unless it is committed.
class OutputFolder {
public:
  explicit OutputFolder(const OutputTerms &terms) : terms(terms) {}
  OutputFolder(const OutputFolder &) = delete;
  OutputFolder &operator=(const OutputFolder &) = delete;
  ~OutputFolder();

  /// There must be nothing at `path`, or an empty folder.
  Error create(StringRef path);
  /// The name may lead through subfolders.
  Error add(StringRef name, Producer produce);
  /// Renames the hidden folder to the target. If the target cannot be replaced, as a mount point
  /// cannot, moves the files into it one by one, in the order in which they were added.
  Error commit();

private:
  Error moveEach();

  const OutputTerms &terms;
  std::string target;
  /// Nothing can be renamed onto the target, so the hidden folder lies inside it.
  bool isInside = false;
  /// The hidden folder, then its files and subfolders.
  std::deque<UnfinishedPath> made;
};

/// Writes to an open descriptor, which errors call `name`.
Error writeToDescriptor(int descriptor, StringRef name, Producer produce);

/// Removes what writeFile or an OutputFolder is working on. Safe in a signal handler.
void discardUnfinishedOutput();

} // namespace ckpt
