// Prefetches nodes. A walk of a large graph spends most of its time waiting for memory.
#pragma once

#include "IR/Node.h"

namespace ckpt {

/// Prefetches memory a little after `address`. Values of one kind are allocated in the order in
/// which they were read, which is nearly the order of a walk, so the walk will soon get there.
[[gnu::always_inline]] inline void prefetchAfter(const void *address, size_t cacheLines = 1) {
  constexpr size_t ahead = 1024, lineBytes = 64;
  for (size_t i = 0; i < cacheLines; ++i)
    if (address)
      __builtin_prefetch(static_cast<const char *>(address) + ahead + i * lineBytes);
}

/// Prefetches the memory after a node and after its row.
[[gnu::always_inline]] inline void prefetchNeighbours(const Node &node) {
  constexpr size_t valuesPerLine = 8;
  prefetchAfter(&node, 2);
  if (!node.isEmpty())
    prefetchAfter(static_cast<const void *>(node.slots().data()),
                  node.size() > valuesPerLine ? 4 : 1);
}

} // namespace ckpt
