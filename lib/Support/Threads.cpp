#include "Support/Threads.h"

#include <memory>
#include <pthread.h>
#include <sched.h>
#include <sys/mman.h>
#include <system_error>

namespace ckpt {

std::thread startBeside(std::function<void()> work) {
  std::thread thread;
  try {
    thread = std::thread(std::move(work));
  } catch (const std::system_error &) {
    return thread;
  }
  // Linux tends to put two threads that wake each other on one core, where they take turns.
  cpu_set_t cores;
  int core = sched_getcpu();
  if (core >= 0 && sched_getaffinity(0, sizeof cores, &cores) == 0 && CPU_COUNT(&cores) > 1) {
    CPU_CLR(core, &cores);
    pthread_setaffinity_np(thread.native_handle(), sizeof cores, &cores);
  }
  return thread;
}

std::thread faultInBeside(void *start, size_t size) {
  // The toolchain's headers are older than MADV_POPULATE_WRITE. Only speed depends on it.
  constexpr int populate = 23;
  constexpr size_t pageBytes = 4 << 10;
  std::align(pageBytes, 0, start, size);
  return startBeside([=] { madvise(start, size / pageBytes * pageBytes, populate); });
}

} // namespace ckpt
