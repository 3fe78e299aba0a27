// Tells at once that no dict of a graph has a certain key, so that a match can skip its subjects.
#pragma once

#include "IR/Graph.h"

namespace ckpt {

/// A Bloom filter over the keys' tags. It reads new nodes when it is asked, and must be told of new
/// keys in old ones.
class KeyFilter {
public:
  explicit KeyFilter(Graph &graph) : graph(graph) {}

  bool mayContain(StringRef key);
  void add(StringRef key) { tags.set(String::tagOf(key)); }
  /// Has every node read again.
  void restart() { nodesRead = 0; }

private:
  Graph &graph;
  std::bitset<UINT16_MAX + 1> tags;
  size_t nodesRead = 0;
};

} // namespace ckpt
