#include "Support/Heap.h"

#include <climits>
#include <cstdint>
#include <cstdlib>
#include <malloc.h>
#include <sys/mman.h>

namespace ckpt {

void growHeapInHugePages() {
#ifdef __GLIBC__
  constexpr uintptr_t headroom = 24 << 20, largestFromHeap = 32 << 20, page = 4096;
  // The heap then serves blocks of this size too, and keeps what is freed.
  static const bool keepsMemory =
      mallopt(M_MMAP_THRESHOLD, largestFromHeap) && mallopt(M_TRIM_THRESHOLD, INT_MAX);
  auto *room = static_cast<char *>(keepsMemory ? std::malloc(headroom) : nullptr);
  if (room)
    madvise(room - reinterpret_cast<uintptr_t>(room) % page, headroom, MADV_HUGEPAGE);
  std::free(room);
#endif
}

} // namespace ckpt
