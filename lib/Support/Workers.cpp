#include "Support/Workers.h"

#include "Support/Errors.h"

#include "llvm/Support/Errno.h"
#include "llvm/Support/MemoryBuffer.h"

#include <array>
#include <csignal>
#include <map>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

namespace ckpt {
namespace {

std::string takeText(int descriptor) {
  auto text = llvm::MemoryBuffer::getOpenFile(descriptor, "", -1, /*RequiresNullTerminator=*/false);
  close(descriptor);
  return text ? (*text)->getBuffer().str() : "";
}

} // namespace

Error runInChildren(size_t count, unsigned width, function_ref<void(size_t)> perform,
                    function_ref<void(size_t, TaskResult)> finish) {
  struct Child {
    size_t task;
    int output, errors;
  };
  std::map<pid_t, Child> running;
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
      finish(task,
             {takeText(output), takeText(errors), WIFSIGNALED(status) ? WTERMSIG(status) : 0});
    }
  }
  return Error::success();
}

} // namespace ckpt
