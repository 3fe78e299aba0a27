// Follows a model's keys through the passes.
#pragma once

#include "Rules/Keys/KeySpace.h"

namespace ckpt {

/// Records the key edits in a workspace for as long as this object lives.
class Lineage {
public:
  Lineage(Workspace &workspace, const KeySpace &model);
  Lineage(const Lineage &) = delete;
  Lineage &operator=(const Lineage &) = delete;
  ~Lineage() { workspace.hearKeyEdit = nullptr; }

  void operator()(const SpaceEdit &edit);

  /// Maps each current key to the positions, in the original model, of the keys that it was made
  /// from. The list is empty for an added key. A key that no key statement made, and that is not
  /// original, is absent.
  llvm::StringMap<SmallVector<size_t, 1>> origins;

private:
  Workspace &workspace;
};

} // namespace ckpt
