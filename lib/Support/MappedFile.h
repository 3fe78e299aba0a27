// Maps input files, and keeps only a few of their pages resident.
#pragma once

#include "Support/LLVM.h"

#include <memory>
#include <string>

namespace ckpt {

class MappedFile {
public:
  /// If the file is one of several in a checkpoint, `partName` is its name in messages.
  static Expected<std::unique_ptr<MappedFile>> open(StringRef path, StringRef partName = "");

  /// Maps what `produce` writes, through a temporary file that has no name.
  static Expected<std::unique_ptr<MappedFile>> spool(function_ref<Error(raw_ostream &)> produce);

  MappedFile(const MappedFile &) = delete;
  MappedFile &operator=(const MappedFile &) = delete;
  ~MappedFile();

  /// Empty for a temporary file.
  StringRef path() const { return name; }
  StringRef bytes() const { return mapping; }
  bool contains(StringRef range) const {
    return range.begin() >= mapping.begin() && range.end() <= mapping.end();
  }

private:
  MappedFile(StringRef path, StringRef mapping) : name(path), mapping(mapping) {}
  static Expected<std::unique_ptr<MappedFile>> map(int descriptor, StringRef path,
                                                   StringRef partName);

  std::string name;
  StringRef mapping;
};

/// Declares that `range` has been read. If it lies in a mapped file, its pages are soon released.
/// The range stays valid: the next access reads the pages in again.
void doneReading(StringRef range);

/// Copies a range without mapping its pages, which can take longer than copying them. Returns false
/// if the range is not in a local file that can still be opened by its path.
bool copyFromFile(StringRef range, char *to);

/// Calls `consume` on each bounded piece of `bytes`, so that little of it is resident at once.
void forEachChunk(StringRef bytes, function_ref<void(StringRef)> consume);

/// Returns " at byte N" if `range` starts in an opened file, and otherwise "". If the file has a
/// `partName`, the text is ` at byte N of "partName"`.
std::string atByte(StringRef range);

/// Fails if a file that is still mapped has been written to or cut since it was opened.
Error checkInputsUnchanged();

} // namespace ckpt
