// Supplies the memory of arenas, which all live equally long.
#pragma once

#include "Support/LLVM.h"

#include <thread>

namespace ckpt {

/// Beyond its first megabytes, another thread faults in each block before it is needed. That takes
/// a good part of the time that building a graph in it does.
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
