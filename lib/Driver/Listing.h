// What a batch knows of its inputs and outputs, which may lie in a store that only Python reaches.
#pragma once

#include "Support/Folders.h"

#include <memory>
#include <optional>
#include <string>

namespace ckpt {

class Listing {
public:
  /// Of this machine's files.
  static std::unique_ptr<Listing> local();
  /// Of the files in a JSON object. Under each path it has a `place`, and for a file its `version`
  /// and perhaps its `text`.
  static Expected<std::unique_ptr<Listing>> parse(StringRef json);

  virtual ~Listing() = default;

  virtual bool isFolder(StringRef path) const = 0;
  virtual Expected<FolderNames> namesIn(StringRef folder) const = 0;
  /// Changes when the file does. Nothing if there is no file.
  virtual std::optional<std::string> versionOf(StringRef path) const = 0;
  /// The same for one file, by whichever links it is reached. May be empty if there is no file.
  virtual std::string placeOf(StringRef path) const = 0;
  /// Empty if the file cannot be read.
  virtual std::string textOf(StringRef path) const = 0;
};

} // namespace ckpt
