#include "Support/Workers.h"

#include "Support/Errors.h"

#include "llvm/ADT/ScopeExit.h"
#include "llvm/Support/Errno.h"
#include "llvm/Support/FileSystem.h"

#include <csignal>
#include <malloc.h>
#include <map>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/sendfile.h>
#include <sys/wait.h>
#include <unistd.h>

namespace ckpt {
namespace {

/// Keeps the texts of finished tasks out of this process's memory, which each fork has to map
/// again.
class Log {
public:
  struct Entry {
    uint64_t offset, size;
  };

  Log() : descriptor(memfd_create("log", MFD_CLOEXEC)) {}
  Log(const Log &) = delete;
  Log &operator=(const Log &) = delete;
  ~Log() { close(descriptor); }

  /// Closes `source`.
  Expected<Entry> take(int source) {
    llvm::scope_exit closer([&] { close(source); });
    off_t copied = 0;
    for (ssize_t more = 1; more != 0;)
      if ((more = llvm::sys::RetryAfterSignal(-1, sendfile, descriptor, source, &copied, 1 << 30)) <
          0)
        return fail("cannot keep the report of a process: {0}", llvm::sys::StrError());
    return Entry{std::exchange(size, size + copied), static_cast<uint64_t>(copied)};
  }

  Expected<std::string> read(Entry entry) const {
    std::string text(entry.size, '\0');
    text.resize(TRY(
        llvm::sys::fs::readNativeFileSlice(descriptor, {text.data(), text.size()}, entry.offset)));
    return text;
  }

private:
  int descriptor;
  uint64_t size = 0;
};

} // namespace

Expected<std::vector<TaskResult>> runInChildren(size_t count, unsigned width,
                                                function_ref<void(size_t)> perform,
                                                function_ref<void()> ended) {
  struct Child {
    size_t task;
    int output, errors;
  };
  struct Ended {
    Log::Entry output, errors;
    int signal;
  };
  std::map<pid_t, Child> running;
  Log log;
  std::vector<Ended> logged(count);
  // A fork takes time for every page of the heap, even for one that has been freed.
  malloc_trim(0);
  // If our parent ignores this signal, so do we, and there would be nothing to wait for.
  std::signal(SIGCHLD, SIG_DFL);
  for (size_t next = 0; next < count || !running.empty();) {
    if (next < count && running.size() < width) {
      Child child{next++, memfd_create("output", MFD_CLOEXEC), memfd_create("errors", MFD_CLOEXEC)};
      pid_t process = child.output < 0 || child.errors < 0 ? -1 : fork();
      if (process < 0)
        return fail("cannot start a process: {0}; try a smaller -j", llvm::sys::StrError());
      if (process == 0) {
        prctl(PR_SET_PDEATHSIG, SIGTERM);
        dup2(child.output, STDOUT_FILENO);
        dup2(child.errors, STDERR_FILENO);
        perform(child.task);
        _exit(0);
      }
      running[process] = child;
      continue;
    }
    int status = 0;
    if (auto done = running.extract(waitpid(-1, &status, 0))) {
      auto [task, output, errors] = done.mapped();
      logged[task] = {TRY(log.take(output)), TRY(log.take(errors)),
                      WIFSIGNALED(status) ? WTERMSIG(status) : 0};
      ended();
    }
  }
  std::vector<TaskResult> results;
  results.reserve(count);
  for (const auto &[output, errors, signal] : logged)
    results.push_back({TRY(log.read(output)), TRY(log.read(errors)), signal});
  return results;
}

} // namespace ckpt
