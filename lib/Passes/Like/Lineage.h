// Follows a model's keys through the passes.
#pragma once

#include "Rules/Keys/KeySpace.h"

namespace ckpt {

/// While one lives, it hears the key statements of a workspace.
class Lineage {
public:
  Lineage(Workspace &workspace, const KeySpace &model);
  Lineage(const Lineage &) = delete;
  Lineage &operator=(const Lineage &) = delete;
  ~Lineage() { workspace.hearKeyEdit = nullptr; }

  void operator()(const SpaceEdit &edit);

  /// For each key now: the positions in the first model of those that it was made from. A key that
  /// was added has none, and one that something else than a key statement made is not listed.
  llvm::StringMap<SmallVector<size_t, 1>> origins;

private:
  Workspace &workspace;
};

} // namespace ckpt
