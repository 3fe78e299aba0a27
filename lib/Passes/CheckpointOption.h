// Opens what an option of the type `checkpoint` names, into the graph that is being edited.
#pragma once

#include "Rules/Run/Workspace.h"

namespace ckpt {

struct CheckpointOption {
  /// The folder that holds its files, and their names there. Any that cannot be read are left out.
  struct Files {
    std::vector<std::string> paths() const;

    std::string folder;
    std::vector<std::string> names;
  };
  Files files() const;

  /// Gives the value that the checkpoint holds.
  Expected<Value *> open(Workspace &workspace) const;
  /// For an example, which opens no file: `path` is the text form of a value instead.
  Expected<Value *> parse(Workspace &workspace) const;

  /// A file, or a folder that stands for one checkpoint.
  StringRef path;
  /// The name of a JSON file beside it, or "".
  StringRef json;
};

} // namespace ckpt
