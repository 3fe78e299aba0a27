// Supplies memory whose pages have been faulted in ahead of their use.
#pragma once

#include "Support/LLVM.h"

#include <atomic>
#include <thread>

namespace ckpt {

/// Starts a thread that faults in memory which is about to be written. It is safe to free the
/// memory while the thread runs. For less than 1 MiB there is no thread.
std::thread faultInBeside(void *start, size_t size);

/// The memory of a group of arenas that are all freed together. Page faults would be a large part
/// of the time that building a graph takes. So after the first megabyte, a second thread faults in
/// the pages that come next, and the first helps whenever it would overtake.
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
  void startRegion();
  /// Faults in the next piece that no thread has claimed. Returns false if none is wanted.
  bool faultInNext();
  void joinHelper();

  SmallVector<void *> blocks;
  size_t supplied = 0;
  MutableArrayRef<char> region;
  /// Offsets in the region.
  size_t used = 0;
  std::atomic<size_t> claimed = 0, wanted = 0;
  /// It ends when it has caught up with `wanted`.
  std::thread helper;
  std::atomic<bool> isHelping = false;
};

} // namespace ckpt
