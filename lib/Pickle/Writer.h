// Writes the IR as a pickle of protocol 2.
#pragma once

#include "IR/Graph.h"

namespace ckpt {

/// What a container does with the values that a pickle cannot hold by itself.
struct PickleHooks {
  /// The persistent id of a global or a raised node, or null to write it as usual.
  function_ref<Value *(Value *)> persistentId;
  /// Returns the call that rebuilds a raised node which has no persistent id. The writer recycles
  /// the nodes made for that call after writing them.
  function_ref<Expected<Node *>(Node &)> lower;
  /// Writes the content of a nested archive, which the pickle holds as bytes.
  function_ref<Error(raw_ostream &, Archive &)> writeNested;
  /// The key in a storage's persistent id, which is a decimal number. The rest of that id must
  /// depend only on the storage's type, size and device.
  function_ref<String *(Storage &)> storageKey;
};

/// Writes one pickle, which constructs and fills each node in the order that the graph records.
/// Nodes that are reachable from the graph's saves are not changed.
Error writePickle(raw_ostream &out, Graph &graph, Value *root, const PickleHooks &hooks = {});

} // namespace ckpt
