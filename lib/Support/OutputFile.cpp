#include "Support/OutputFile.h"

#include "Support/Errors.h"
#include "Support/Text.h"

#include "llvm/ADT/ScopeExit.h"
#include "llvm/ADT/SmallString.h"
#include "llvm/Support/Errno.h"
#include "llvm/Support/FileSystem.h"
#include "llvm/Support/Path.h"

#include <atomic>
#include <chrono>
#include <climits>
#include <csignal>
#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

namespace ckpt {
namespace {

std::atomic<const UnfinishedPath *> unfinished = nullptr;

Error cannotWrite(StringRef name, const std::string &cause = llvm::sys::StrError()) {
  return fail("cannot write {0}: {1}", name, cause);
}

void discardOnInterrupt() {
  // Past a file size limit, write then fails with an error that can be reported.
  std::signal(SIGXFSZ, SIG_IGN);
  for (int number : {SIGINT, SIGTERM, SIGHUP}) {
    auto previous = std::signal(number, [](int caught) {
      discardUnfinishedOutput();
      std::signal(caught, SIG_DFL);
      std::raise(caught);
    });
    if (previous == SIG_IGN)
      std::signal(number, SIG_IGN);
  }
}

std::string hiddenSibling(StringRef target) {
  llvm::SmallString<128> path = llvm::sys::path::parent_path(target);
  auto now = std::chrono::steady_clock::now().time_since_epoch().count();
  llvm::sys::path::append(path, formatted(".ckpt-opt-{0}-{1:x-}.part", getpid(), now));
  return path.str().str();
}

/// Unlike `realpath`, this follows a link to a file that is not there yet.
std::error_code followLinks(llvm::SmallString<128> &path) {
  constexpr int mostLinks = 40;
  for (int links = 0; links < mostLinks; ++links) {
    std::array<char, PATH_MAX> buffer{};
    ssize_t size = readlink(path.c_str(), buffer.data(), buffer.size());
    if (size < 0)
      return {};
    llvm::sys::path::remove_filename(path);
    if (buffer[0] == '/')
      path.clear();
    llvm::sys::path::append(path, StringRef(buffer.data(), size));
  }
  return std::make_error_code(std::errc::too_many_symbolic_link_levels);
}

/// Devices and pipes cannot be replaced by renaming.
Error writeInPlace(const char *path, StringRef name, Producer produce) {
  int descriptor = open(path, O_WRONLY | O_CLOEXEC);
  if (descriptor < 0)
    return cannotWrite(name);
  llvm::scope_exit closer([&] { close(descriptor); });
  return writeToDescriptor(descriptor, name, produce);
}

} // namespace

void discardUnfinishedOutput() {
  for (const UnfinishedPath *made = unfinished; made; made = made->next)
    if (unlink(made->path.c_str()) != 0)
      rmdir(made->path.c_str());
  unfinished = nullptr;
}

Error writeToDescriptor(int descriptor, StringRef name, Producer produce) {
  llvm::raw_fd_ostream out(descriptor, /*shouldClose=*/false);
  out.SetBufferSize(256 << 10);
  Error error = produce(out);
  out.flush();
  std::error_code code = out.error();
  out.clear_error();
  TRY(std::move(error));
  // The kernel's word for a mapped source that is no longer there.
  if (code == std::errc::bad_address)
    return fail("the input shrank while it was read");
  return code ? cannotWrite(name, code.message()) : Error::success();
}

Error writeFile(StringRef path, Producer produce) {
  if (path == "-")
    return writeToDescriptor(STDOUT_FILENO, "the standard output", produce);
  std::string name = quote(path);
  llvm::SmallString<128> target(path);
  struct stat old{};
  bool replaces = stat(target.c_str(), &old) == 0;
  if (replaces && !S_ISREG(old.st_mode))
    return writeInPlace(target.c_str(), name, produce);
  if (std::error_code code = followLinks(target))
    return cannotWrite(name, code.message());

  UnfinishedPath temporary{hiddenSibling(target)};
  discardOnInterrupt();
  unfinished = &temporary;
  llvm::scope_exit cleanup(discardUnfinishedOutput);
  int descriptor =
      open(temporary.path.c_str(), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, replaces ? 0600 : 0666);
  if (descriptor < 0)
    return cannotWrite(name);

  Error error = writeToDescriptor(descriptor, name, produce);
  bool settled =
      !replaces || (fchmod(descriptor, old.st_mode & 0777) == 0 && fsync(descriptor) == 0);
  settled &= close(descriptor) == 0;
  TRY(std::move(error));
  if (!settled || rename(temporary.path.c_str(), target.c_str()) != 0)
    return cannotWrite(name);
  unfinished = nullptr;
  return Error::success();
}

OutputFolder::~OutputFolder() { discardUnfinishedOutput(); }

Error OutputFolder::create(StringRef path) {
  llvm::SmallString<128> resolved(path.rtrim('/'));
  struct stat old{};
  bool replaces = stat(path.str().c_str(), &old) == 0;
  if (replaces) {
    std::error_code code;
    if (llvm::sys::fs::directory_iterator(path, code) != llvm::sys::fs::directory_iterator() ||
        code)
      return cannotWrite(quote(path), "it exists, and shards go into a new or empty folder");
    if ((code = llvm::sys::fs::real_path(path, resolved)))
      return cannotWrite(quote(path), code.message());
  }
  target = resolved.str();
  discardOnInterrupt();
  unfinished = &made.emplace_back(hiddenSibling(target));
  const char *hidden = made.front().path.c_str();
  if (mkdir(hidden, 0777) != 0 || (replaces && chmod(hidden, old.st_mode & 07777) != 0))
    return cannotWrite(quote(path));
  return Error::success();
}

Error OutputFolder::add(StringRef name, Producer produce) {
  std::string shown = quote(target + "/" + name.str());
  unfinished = &made.emplace_back(made.front().path + "/" + name.str(), &made.back());
  int descriptor = open(made.back().path.c_str(), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0666);
  if (descriptor < 0)
    return cannotWrite(shown);
  Error error = writeToDescriptor(descriptor, shown, produce);
  bool closed = close(descriptor) == 0;
  TRY(std::move(error));
  return closed ? Error::success() : cannotWrite(shown);
}

Error OutputFolder::commit() {
  if (rename(made.front().path.c_str(), target.c_str()) != 0)
    return cannotWrite(quote(target));
  unfinished = nullptr;
  return Error::success();
}

} // namespace ckpt
