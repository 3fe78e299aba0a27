#include "Support/Threads.h"

#include "llvm/Support/MathExtras.h"
#include "llvm/Support/Threading.h"

#include <atomic>
#include <mutex>
#include <pthread.h>
#include <sched.h>
#include <system_error>

namespace ckpt {

std::thread startBeside(std::function<void()> work) {
  // Linux tends to put two threads that wake each other on one core, where they take turns. Either
  // of the two may run first, so both move the new one away.
  cpu_set_t cores;
  int core = sched_getcpu();
  bool hasOthers =
      core >= 0 && sched_getaffinity(0, sizeof cores, &cores) == 0 && CPU_COUNT(&cores) > 1;
  if (hasOthers)
    CPU_CLR(core, &cores);
  auto moveAway = [=](pthread_t thread) {
    if (hasOthers)
      pthread_setaffinity_np(thread, sizeof cores, &cores);
  };
  std::thread thread;
  try {
    thread = std::thread([moveAway, work = std::move(work)] {
      moveAway(pthread_self());
      work();
    });
  } catch (const std::system_error &) {
    return thread;
  }
  moveAway(thread.native_handle());
  return thread;
}

size_t threadsFor(uint64_t tasks) {
  // One of them writes at a time, so more would only wait, each with a tile in memory.
  constexpr uint64_t mostThreads = 16;
  static const uint64_t cores = llvm::hardware_concurrency().compute_thread_count();
  return std::max<uint64_t>(std::min({tasks / 2, cores, mostThreads}), 1);
}

static void runOnThreads(size_t threads, function_ref<void(size_t thread)> work) {
  std::vector<std::thread> helpers;
  for (size_t thread = 1; thread < threads; ++thread)
    helpers.push_back(startBeside([&, thread] { work(thread); }));
  work(0);
  for (std::thread &helper : helpers)
    if (helper.joinable())
      helper.join();
}

Error runInTurns(uint64_t tasks, size_t threads,
                 function_ref<Error(size_t thread, uint64_t task)> prepare,
                 function_ref<void(size_t thread)> finish) {
  std::atomic<uint64_t> taken = 0, turn = 0;
  std::atomic<bool> stopped = false;
  Error first = Error::success();
  runOnThreads(threads, [&](size_t thread) {
    for (uint64_t task = 0; !stopped && (task = taken++) < tasks;) {
      Error error = prepare(thread, task);
      // A turn is short, and going to sleep for it would take as long.
      constexpr unsigned patience = 2000;
      for (uint64_t now = 0, tries = 0; (now = turn) != task; ++tries)
        tries < patience ? std::this_thread::yield() : turn.wait(now);
      if (first)
        llvm::consumeError(std::move(error));
      else if (error)
        std::tie(first, stopped) = std::tuple(std::move(error), true);
      else
        finish(thread);
      ++turn;
      turn.notify_all();
    }
  });
  return first;
}

Error runInAnyOrder(uint64_t tasks, size_t threads,
                    function_ref<Error(size_t thread, uint64_t task)> work) {
  std::atomic<uint64_t> taken = 0, failed = tasks;
  std::mutex mutex;
  Error first = Error::success();
  runOnThreads(threads, [&](size_t thread) {
    for (uint64_t task = 0; (task = taken++) < failed;)
      if (Error error = work(thread, task)) {
        std::scoped_lock lock(mutex);
        if (task < failed) {
          failed = task;
          llvm::consumeError(std::move(first));
          first = std::move(error);
        } else {
          llvm::consumeError(std::move(error));
        }
      }
  });
  return first;
}

Error runInStretches(size_t count, function_ref<Error(size_t begin, size_t end)> work) {
  constexpr size_t stretch = 4096;
  size_t tasks = llvm::divideCeil(count, stretch);
  return runInAnyOrder(tasks, threadsFor(tasks), [&](size_t, uint64_t task) {
    return work(task * stretch, std::min<size_t>(count, (task + 1) * stretch));
  });
}

} // namespace ckpt
