// Supplies memory to a group of arenas that are all freed together.
#pragma once

#include "Support/LLVM.h"

#include <thread>

namespace ckpt {

/// After the first few megabytes, a second thread faults in each block before it is needed. Page
/// faults would otherwise be a large part of the time that building a graph takes.
class Pages {
public:
  Pages() = default;
  Pages(const Pages &) = delete;
  Pages &operator=(const Pages &) = delete;
  ~Pages();

  // NOLINTBEGIN(readability-identifier-naming): LLVM's allocators call these.
  void *Allocate(size_t size, size_t alignment);
  void Deallocate(const void *, size_t, size_t) {}
  // NOLINTEND(readability-identifier-naming)

private:
  char *prepareBlock();

  SmallVector<void *> blocks;
  MutableArrayRef<char> unused;
  char *nextBlock = nullptr;
  std::thread faulting;
  size_t supplied = 0;
};

} // namespace ckpt
