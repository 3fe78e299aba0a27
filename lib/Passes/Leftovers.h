// Takes out of shared storages the elements that a pass has removed, so that they leave the file.
#pragma once

#include "IR/Graph.h"
#include "IR/Report.h"

#include "llvm/ADT/MapVector.h"

namespace ckpt {

/// Who uses each storage of a graph at one time.
struct StorageUsers {
  explicit StorageUsers(Graph &graph);

  /// Its tensors, its windows, and the storage itself if something else holds it.
  llvm::MapVector<Storage *, SmallVector<Node *, 1>> byStorage;
  /// Of any layout, with or without a storage.
  bool anyTensor = false;
};

/// Cuts each storage that has lost a user down to what the others use. Tensors that share elements
/// go on sharing them.
Error removeLeftovers(Graph &graph, const StorageUsers &before, const StorageUsers &after,
                      Report &report);

} // namespace ckpt
