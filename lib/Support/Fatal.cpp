#include "Support/Fatal.h"

#include "Support/OutputFile.h"

#include "llvm/Support/ErrorHandling.h"

#include <csignal>
#include <new>
#include <unistd.h>

namespace ckpt {
namespace {

[[noreturn]] void outOfMemory() { giveUp("error: out of memory\n"); }

} // namespace

void giveUp(StringRef message) {
  discardUnfinishedOutput();
  [[maybe_unused]] ssize_t written = write(STDERR_FILENO, message.data(), message.size());
  _exit(1);
}

void handleFatalEvents() {
  std::set_new_handler(outOfMemory);
  llvm::install_bad_alloc_error_handler([](void *, const char *, bool) { outOfMemory(); });
  std::signal(SIGBUS, [](int) {
    giveUp("error: the input shrank, or its disk failed, while it was read\n");
  });
  // Past a file size limit, write then fails with an error that can be reported.
  std::signal(SIGXFSZ, SIG_IGN);
  for (int number : {SIGINT, SIGTERM, SIGHUP, SIGQUIT, SIGPIPE, SIGXCPU, SIGUSR1, SIGUSR2}) {
    auto previous = std::signal(number, [](int caught) {
      discardUnfinishedOutput();
      std::signal(caught, SIG_DFL);
      std::raise(caught);
    });
    if (previous == SIG_IGN)
      std::signal(number, SIG_IGN);
  }
}

} // namespace ckpt
