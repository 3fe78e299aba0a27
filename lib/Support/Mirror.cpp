#include "Support/Mirror.h"

#include "Support/Errors.h"
#include "Support/Fatal.h"

#include "llvm/ADT/StringExtras.h"
#include "llvm/Support/Errno.h"
#include "llvm/Support/MathExtras.h"

#include <csignal>
#include <map>
#include <mutex>
#include <sys/mman.h>
#include <unistd.h>

namespace ckpt {
namespace {

/// Reading straight on doubles the next request, between these sizes.
constexpr size_t smallestWindow = 4 << 10, largestWindow = 8 << 20;

struct Watched {
  StringRef bytes;
  std::string path;
  /// What the last fault has asked for.
  StringRef window;
};

struct Mirror {
  std::string folder;
  int socket = -1;
  size_t pageBytes = getpagesize();
  std::mutex mutex;
  /// By the end of their bytes.
  std::map<const char *, Watched> files;

  Watched *fileAt(const char *address) {
    auto found = files.upper_bound(address);
    return found == files.end() || address < found->second.bytes.begin() ? nullptr : &found->second;
  }

  void fetch(ArrayRef<StringRef> ranges) {
    std::string request;
    SmallVector<StringRef> asked;
    for (StringRef range : ranges)
      if (Watched *file = range.empty() ? nullptr : fileAt(range.begin())) {
        size_t begin = llvm::alignDown(range.begin() - file->bytes.begin(), pageBytes);
        size_t end = llvm::alignTo(range.end() - file->bytes.begin(), pageBytes);
        asked.push_back(file->bytes.slice(begin, end));
        request += formatted("{0} {1} {2}\n", begin, asked.back().size(), llvm::toHex(file->path));
      }
    if (asked.empty())
      return;
    bool works = exchange(request + "\n");
    for (StringRef pages : asked)
      works = works && mprotect(const_cast<char *>(pages.data()), pages.size(), PROT_READ) == 0;
    if (!works)
      giveUp("error: a part of the input could not be fetched from its store\n");
  }

  bool exchange(StringRef request) const {
    for (ssize_t sent = 0; !request.empty(); request = request.drop_front(sent))
      if ((sent = llvm::sys::RetryAfterSignal(-1, ::write, socket, request.data(),
                                              request.size())) < 0)
        return false;
    char answer = 0;
    return llvm::sys::RetryAfterSignal(-1, ::read, socket, &answer, 1) == 1;
  }
};

Mirror &mirror() {
  static auto &state = *new Mirror;
  return state;
}

/// The fault comes from reading an input, and so never from within the allocator or this file.
void onFault(int number, siginfo_t *fault, void *) {
  std::scoped_lock lock(mirror().mutex);
  const auto *address = static_cast<const char *>(fault->si_addr);
  Watched *file = mirror().fileAt(address);
  if (!file || fault->si_code != SEGV_ACCERR) {
    std::signal(number, SIG_DFL);
    return;
  }
  StringRef rest =
      file->bytes.drop_front(llvm::alignDown(address - file->bytes.begin(), mirror().pageBytes));
  size_t size = rest.begin() == file->window.end() ? 2 * file->window.size() : 0;
  file->window = rest.take_front(
      std::clamp(size, std::max(smallestWindow, mirror().pageBytes), largestWindow));
  mirror().fetch(file->window);
}

} // namespace

void useMirror(StringRef folder, int socket) {
  mirror().folder = (folder + "/").str();
  mirror().socket = socket;
  struct sigaction action{};
  action.sa_sigaction = onFault;
  action.sa_flags = SA_SIGINFO;
  sigaction(SIGSEGV, &action, nullptr);
}

bool usesMirror() { return mirror().socket >= 0; }

bool isMirrored(StringRef path) { return usesMirror() && path.starts_with(mirror().folder); }

void watchMapping(StringRef path, StringRef mapping) {
  std::scoped_lock lock(mirror().mutex);
  mirror().files[mapping.end()] = {mapping, path.str()};
}

void forgetMapping(StringRef mapping) {
  std::scoped_lock lock(mirror().mutex);
  mirror().files.erase(mapping.end());
}

void fetchFromMirror(ArrayRef<StringRef> ranges) {
  if (!usesMirror())
    return;
  std::scoped_lock lock(mirror().mutex);
  mirror().fetch(ranges);
}

} // namespace ckpt
