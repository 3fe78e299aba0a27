// Reads the file that a pass option of type `checkpoint` names into the graph that is being edited.
#pragma once

#include "Rules/Run/Workspace.h"

namespace ckpt {

struct CheckpointOption {
  /// The folder that holds the checkpoint's files, and their names in it. Files that cannot be read
  /// are left out.
  struct Files {
    std::vector<std::string> paths() const;

    std::string folder;
    std::vector<std::string> names;
  };
  Files files() const;

  /// Returns the checkpoint's root value.
  Expected<Value *> open(Workspace &workspace) const;
  /// Like `open`, for a rule's example, which may open no file. `path` holds a value in the text
  /// form instead.
  Expected<Value *> parse(Workspace &workspace) const;

  /// A file, or a folder that stands for one checkpoint.
  StringRef path;
  /// The name of a JSON file to read from the checkpoint's folder, or "".
  StringRef json;
};

} // namespace ckpt
