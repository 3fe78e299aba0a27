// Checks the CRCs of the input's tensor data, and limits how much that data may grow.
#pragma once

#include "IR/Graph.h"

namespace ckpt {

class InputPayloads {
public:
  /// Lists the data of `graph`. No pass may have changed the graph yet.
  explicit InputPayloads(Graph &graph);

  /// Refuses a result that views, broadcasts or edits make far larger than the input.
  Error checkGrowth(Graph &graph) const;

  /// If the input is small, checks all its CRCs now. The error for a damaged record names its
  /// tensor.
  Error checkIfSmall(Graph &graph) const;

  /// Skips the CRC check of each record of which the graph now needs little or nothing, since the
  /// check would read the whole record.
  void forgoUnneeded(Graph &graph);

  /// Call this after writing. It checks the CRCs that neither the writer nor checkIfSmall has
  /// checked.
  Error checkUnread(Graph &graph) const;

private:
  std::vector<const SourceData *> withCrc;
  uint64_t bytes = 0;
};

} // namespace ckpt
