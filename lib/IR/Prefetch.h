// Hides the wait for memory, which is most of the time that a walk of a large graph takes.
#pragma once

#include "IR/Node.h"

namespace ckpt {

/// Values of a kind lie in the order in which they were read, which is nearly that of a walk. So
/// those that a walk will soon reach lie a little after the one at `address`.
[[gnu::always_inline]] inline void prefetchAfter(const void *address, size_t cacheLines = 1) {
  constexpr size_t ahead = 1024, lineBytes = 64;
  for (size_t i = 0; i < cacheLines; ++i)
    __builtin_prefetch(static_cast<const char *>(address) + ahead + i * lineBytes);
}

/// Does that for a node and for its row.
[[gnu::always_inline]] inline void prefetchNeighbours(const Node &node) {
  constexpr size_t valuesPerLine = 8;
  prefetchAfter(&node, 2);
  if (!node.isEmpty())
    prefetchAfter(node.slots().data(), node.size() > valuesPerLine ? 4 : 1);
}

} // namespace ckpt
