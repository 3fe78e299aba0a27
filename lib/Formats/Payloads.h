// Holds a conversion to account for the tensor bytes of its input.
#pragma once

#include "IR/Graph.h"

namespace ckpt {

class InputPayloads {
public:
  /// Takes stock of a graph that no pass has changed.
  explicit InputPayloads(Graph &graph);

  /// Refuses a result that views, broadcasts or edits make far larger than the input.
  Error checkGrowth(Graph &graph) const;

  /// Checks the CRCs if there is little to read, and names the tensor that a damaged record holds.
  Error checkIfSmall(Graph &graph) const;

  /// Gives up the CRC of each record that what is left of the graph needs little or nothing of,
  /// since checking it would take reading all the rest.
  void forgoUnneeded(Graph &graph);

  /// After writing: checks the CRCs that neither that nor checkIfSmall has checked.
  Error checkUnread(Graph &graph) const;

private:
  std::vector<const SourceData *> withCrc;
  uint64_t bytes = 0;
};

} // namespace ckpt
