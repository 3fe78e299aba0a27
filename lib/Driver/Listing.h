// A batch's view of its input and output files. They may be local, or in a remote store that only
// the Python package can reach.
#pragma once

#include "Support/Folders.h"

#include <memory>
#include <optional>
#include <string>

namespace ckpt {

class Listing {
public:
  /// Lists the local file system.
  static std::unique_ptr<Listing> local();
  /// Lists the files that a JSON object describes. The object maps each path to an object with a
  /// `place` and, for a file, a `version` and an optional `text`.
  static Expected<std::unique_ptr<Listing>> parse(StringRef json);

  virtual ~Listing() = default;

  virtual bool isFolder(StringRef path) const = 0;
  virtual Expected<FolderNames> namesIn(StringRef folder) const = 0;
  /// A string that changes whenever the file does, or nullopt if there is no such file.
  virtual std::optional<std::string> versionOf(StringRef path) const = 0;
  /// The canonical path, which is the same through whichever symbolic links the file is reached.
  /// May be empty if there is no such file.
  virtual std::string placeOf(StringRef path) const = 0;
  /// Empty if the file cannot be read.
  virtual std::string textOf(StringRef path) const = 0;
};

} // namespace ckpt
