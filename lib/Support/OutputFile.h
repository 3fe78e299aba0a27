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
/// Is shown finished output under a temporary path, and can still keep it from appearing.
using Inspector = function_ref<Error(StringRef path)>;

/// The terms on which output may appear.
struct OutputTerms {
  Readers readers;
  /// What stateOfFile said of the path when the work began. By default, that is now.
  std::optional<std::string> replaced;
  Inspector inspect;
  /// Runs last, when only a rename is left to do. If it fails, no output appears.
  function_ref<Error()> announce;
};

/// Puts what `produce` writes at `path`. A file that is there already is replaced only if it is
/// writable and has not changed meanwhile, and only by one that has been synced. A symbolic link is
/// followed. "-" is the standard output.
Error writeFile(StringRef path, Producer produce, const OutputTerms &terms = {});

/// Whether writeFile would write straight into `path`, from where nothing can be taken back.
bool isWrittenDirectly(StringRef path);

/// Whether the file at `path` holds just what `produce` writes.
Expected<bool> holdsAlready(StringRef path, Producer produce);

/// Fails if the standard output is closed, or is known to take nothing.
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
  /// Onto a mount point, the files are moved one by one, in the order in which they were added.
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
