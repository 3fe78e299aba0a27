// Cuts the elements of removed tensors out of shared storages, so that they do not stay in the
// file.
#pragma once

#include "IR/Graph.h"
#include "IR/Report.h"

#include "llvm/ADT/MapVector.h"

namespace ckpt {

/// A snapshot of the nodes that use each storage of a graph.
struct StorageUsers {
  explicit StorageUsers(Graph &graph);

  /// The users of a storage are its tensors, the storages that are windows on it, and the storage
  /// itself if any other node refers to it.
  llvm::MapVector<Storage *, SmallVector<Node *, 1>> byStorage;
  /// Whether the graph holds any tensor or storage. Tensors of any layout count, even without a
  /// storage.
  bool anyTensor = false;
};

/// Shrinks each storage that has lost a user to the elements that its remaining users need. Tensors
/// that share elements go on sharing them.
Error removeLeftovers(Graph &graph, const StorageUsers &before, const StorageUsers &after,
                      Report &report);

} // namespace ckpt
