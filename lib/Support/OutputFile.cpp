#include "Support/OutputFile.h"

#include "Support/Errors.h"
#include "Support/FileState.h"
#include "Support/FileStream.h"
#include "Support/Folders.h"
#include "Support/MappedFile.h"
#include "Support/ScratchFile.h"
#include "Support/Streams.h"
#include "Support/Text.h"

#include "llvm/ADT/ScopeExit.h"
#include "llvm/ADT/SmallString.h"
#include "llvm/Support/Errno.h"
#include "llvm/Support/FileSystem.h"
#include "llvm/Support/Path.h"

#include <atomic>
#include <chrono>
#include <climits>
#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

namespace ckpt {
namespace {

std::atomic<const UnfinishedPath *> unfinished = nullptr;

Error cannotWrite(StringRef name, const std::string &cause = llvm::sys::StrError()) {
  return fail("cannot write {0}: {1}", name, cause);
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

Error writeChecked(int descriptor, StringRef name, Producer produce) {
  Error error = writeToDescriptor(descriptor, name, produce);
  // An input that changed explains whatever else went wrong.
  if (Error changed = checkInputsUnchanged()) {
    llvm::consumeError(std::move(error));
    return changed;
  }
  return error;
}

/// Devices, pipes and deleted files cannot be replaced by renaming.
Error writeInPlace(const char *path, StringRef name, Producer produce) {
  int descriptor = open(path, O_WRONLY | O_CLOEXEC);
  if (descriptor < 0)
    return cannotWrite(name);
  llvm::scope_exit closer([&] { close(descriptor); });
  return writeChecked(descriptor, name, produce);
}

/// What has gone into a pipe cannot be taken back, so it waits in a file until it has passed.
Error writeInspected(StringRef path, Producer produce, const OutputTerms &terms) {
  ScratchFile scratch;
  TRY(scratch.create());
  TRY(writeFile(scratch.path(), produce, {.inspect = terms.inspect}));
  auto finished = TRY(MappedFile::open(scratch.path()));
  auto copy = [&](raw_ostream &out) {
    writeMapped(out, finished->bytes());
    return Error::success();
  };
  return writeFile(path, copy, {.announce = terms.announce});
}

Error announce(const OutputTerms &terms) {
  return terms.announce ? terms.announce() : Error::success();
}

constexpr char openFiles[] = "/proc/self/fd/";

/// A file without a name leaves nothing behind, even after SIGKILL. NFS and FAT have no such files.
int openUnnamed(StringRef target, mode_t mode) {
  std::string folder = llvm::sys::path::parent_path(target).str();
  return access(openFiles, F_OK) == 0
             ? open(folder.empty() ? "." : folder.c_str(), O_TMPFILE | O_WRONLY | O_CLOEXEC, mode)
             : -1;
}

/// Whether a folder can be replaced by renaming another onto it. A mount point cannot, and the
/// shell that stands in the current folder would be left in the old one.
bool canBeReplaced(const std::string &folder) {
  // Even within one file system, a rename from one mount into another fails before all else.
  std::string absent = hiddenSibling(folder), inner = hiddenSibling(folder + "/.");
  bool isMountPoint = rename(absent.c_str(), inner.c_str()) != 0 && errno == EXDEV;
  return !isMountPoint && !llvm::sys::fs::equivalent(folder, ".") &&
         access(folderOf(folder).str().c_str(), W_OK) == 0;
}

} // namespace

void discardUnfinishedOutput() {
  for (const UnfinishedPath *made = unfinished; made; made = made->next)
    if (unlink(made->path.c_str()) != 0)
      rmdir(made->path.c_str());
  unfinished = nullptr;
}

Error writeToDescriptor(int descriptor, StringRef name, Producer produce) {
  FileStream out(descriptor);
  Error error = produce(out);
  std::error_code code = out.wait();
  TRY(std::move(error));
  // The kernel's word for a mapped source that is no longer there.
  if (code == std::errc::bad_address)
    return fail("the input shrank while it was read");
  return code ? cannotWrite(name, code.message()) : Error::success();
}

bool isWrittenDirectly(StringRef path) {
  struct stat old{};
  return path == "-" ||
         (stat(path.str().c_str(), &old) == 0 && (!S_ISREG(old.st_mode) || old.st_nlink == 0));
}

Expected<bool> holdsAlready(StringRef path, Producer produce) {
  auto file = llvm::expectedToOptional(MappedFile::open(path));
  if (!file)
    return false;
  StringRef rest = (*file)->bytes();
  bool same = true;
  CallbackStream comparing([&](StringRef bytes) {
    doneReading(rest.take_front(bytes.size()));
    same = same && rest.consume_front(bytes);
  });
  TRY(produce(comparing));
  comparing.flush();
  return same && rest.empty();
}

Error checkStandardOutput() {
  return write(STDOUT_FILENO, "", 0) < 0 ? cannotWrite("the standard output") : Error::success();
}

Error writeFile(StringRef path, Producer produce, const OutputTerms &terms) {
  std::string name = quote(path);
  llvm::SmallString<128> target(path);
  if (isWrittenDirectly(path)) {
    if (terms.inspect)
      return writeInspected(path, produce, terms);
    TRY(path == "-" ? writeChecked(STDOUT_FILENO, "the standard output", produce)
                    : writeInPlace(target.c_str(), name, produce));
    return announce(terms);
  }
  std::string replaced = terms.replaced.value_or(stateOfFile(path));
  struct stat old{};
  bool replaces = stat(target.c_str(), &old) == 0;
  // A rename would replace it all the same, and root may write anything.
  if (replaces && (!(old.st_mode & 0222) || access(target.c_str(), W_OK) != 0))
    return cannotWrite(name, "it is read-only");
  if (std::error_code code = followLinks(target))
    return cannotWrite(name, code.message());

  UnfinishedPath temporary{hiddenSibling(target)};
  const char *hidden = temporary.path.c_str();
  unfinished = &temporary;
  llvm::scope_exit cleanup(discardUnfinishedOutput);
  mode_t mode = replaces ? 0600 : terms.readers.firstMode();
  int unnamed = openUnnamed(target, mode);
  int descriptor =
      unnamed >= 0 ? unnamed : open(hidden, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, mode);
  if (descriptor < 0)
    return cannotWrite(name);

  Error error = writeChecked(descriptor, name, produce);
  if (!error && terms.inspect)
    error = terms.inspect(unnamed < 0 ? hidden : formatted("/proc/{0}/fd/{1}", getpid(), unnamed));
  bool settled = !error && terms.readers.admit(descriptor, target.c_str()) &&
                 (!replaces || fsync(descriptor) == 0) &&
                 (unnamed < 0 || linkat(AT_FDCWD, (openFiles + std::to_string(unnamed)).c_str(),
                                        AT_FDCWD, hidden, AT_SYMLINK_FOLLOW) == 0);
  settled &= close(descriptor) == 0;
  TRY(std::move(error));
  if (!settled)
    return cannotWrite(name);
  if (stateOfFile(path) != replaced)
    return cannotWrite(name, "another program has changed it meanwhile, and its file is kept");
  TRY(announce(terms));
  if (rename(hidden, target.c_str()) != 0)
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
    auto names = llvm::expectedToOptional(listFolder(path));
    // A new ext4 volume has this.
    if (!names || names->size() > names->count("lost+found/"))
      return cannotWrite(quote(path), "it exists, and the result goes into a new or empty folder");
    if (std::error_code code = llvm::sys::fs::real_path(path, resolved))
      return cannotWrite(quote(path), code.message());
    isInside = !names->empty() || !canBeReplaced(resolved.str().str());
  }
  target = resolved.str();
  unfinished = &made.emplace_back(hiddenSibling(isInside ? target + "/." : target));
  const char *hidden = made.front().path.c_str();
  if (mkdir(hidden, 0777) != 0 || (replaces && chmod(hidden, old.st_mode & 07777) != 0))
    return cannotWrite(quote(path));
  return Error::success();
}

Error OutputFolder::add(StringRef name, Producer produce) {
  std::string shown = quote(target + "/" + name.str());
  for (size_t slash = name.find('/'); slash != StringRef::npos; slash = name.find('/', slash + 1))
    if (std::string folder = pathIn(made.front().path, name.take_front(slash));
        mkdir(folder.c_str(), 0777) == 0)
      unfinished = &made.emplace_back(folder, &made.back());
  unfinished = &made.emplace_back(pathIn(made.front().path, name), &made.back());
  int descriptor = open(made.back().path.c_str(), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC,
                        terms.readers.firstMode());
  if (descriptor < 0)
    return cannotWrite(shown);
  Error error = writeToDescriptor(descriptor, shown, produce);
  bool settled = terms.readers.admit(descriptor, "");
  settled &= close(descriptor) == 0;
  TRY(std::move(error));
  return settled ? Error::success() : cannotWrite(shown);
}

Error OutputFolder::commit() {
  if (terms.inspect)
    TRY(terms.inspect(made.front().path));
  TRY(checkInputsUnchanged());
  TRY(announce(terms));
  if (isInside)
    TRY(moveEach());
  else if (rename(made.front().path.c_str(), target.c_str()) != 0)
    return cannotWrite(quote(target));
  unfinished = nullptr;
  return Error::success();
}

Error OutputFolder::moveEach() {
  const std::string &hidden = made.front().path;
  for (size_t index = 1, count = made.size(); index < count; ++index) {
    const std::string &from = made[index].path;
    std::string to = target + from.substr(hidden.size());
    if (llvm::sys::fs::exists(to))
      return cannotWrite(quote(to), "another program has made it meanwhile, and its file is kept");
    unfinished = &made.emplace_back(to, &made.back());
    if ((llvm::sys::fs::is_directory(from) ? mkdir(to.c_str(), 0777)
                                           : rename(from.c_str(), to.c_str())) != 0)
      return cannotWrite(quote(to));
  }
  unfinished = nullptr;
  std::ignore = llvm::sys::fs::remove_directories(hidden);
  return Error::success();
}

} // namespace ckpt
