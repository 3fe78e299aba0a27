// Writes the IR as a pickle of protocol 2.
#pragma once

#include "IR/Graph.h"

namespace ckpt {

/// What a container does with the values that a pickle cannot hold by itself.
struct PickleHooks {
  /// The persistent id of a global or a raised node, or null to write it as usual.
  function_ref<Value *(Value *)> persistentId;
  /// The call that rebuilds a raised node without a persistent id. The nodes that it makes for that
  /// are recycled once they are written.
  function_ref<Expected<Node *>(Node &)> lower;
  /// Writes the content of a nested archive, which the pickle holds as bytes.
  function_ref<Error(raw_ostream &, Archive &)> writeNested;
};

/// Writes one pickle, which constructs and mutates each node in the graph's order.
/// What the graph's saves reach stays as it is.
Error writePickle(raw_ostream &out, Graph &graph, Value *root, const PickleHooks &hooks = {});

} // namespace ckpt
