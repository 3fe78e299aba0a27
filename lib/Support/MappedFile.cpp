#include "Support/MappedFile.h"

#include "Support/Errors.h"
#include "Support/Limits.h"
#include "Support/Mirror.h"
#include "Support/OutputFile.h"
#include "Support/ScratchFile.h"
#include "Support/Text.h"

#include "llvm/ADT/ScopeExit.h"
#include "llvm/Support/Errno.h"

#include <atomic>
#include <fcntl.h>
#include <map>
#include <mutex>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

namespace ckpt {
namespace {

/// The kernel maps a whole folio on a fault, and a folio can be this large.
constexpr uintptr_t folioBytes = 2 << 20;
constexpr size_t residentFolios = 4;

struct Mapping {
  StringRef bytes;
  /// Empty for a temporary file.
  std::string path, partName;
  struct stat status;
};

/// The live mappings, by their end, and the folios of them that were read lately. Every thread that
/// reads tensor data comes here.
struct Residency {
  std::mutex mutex;
  std::map<const char *, Mapping> mappings;
  SmallVector<StringRef, residentFolios + 1> recent;
  /// Counts the folios that have left `recent`.
  std::atomic<uint64_t> released = 0;
};

Residency &residency() {
  static auto &state = *new Residency;
  return state;
}

void touchFolio(StringRef folio) {
  auto &recent = residency().recent;
  if (llvm::any_of(recent, [&](StringRef known) { return known.data() == folio.data(); }))
    return;
  recent.push_back(folio);
  if (recent.size() <= residentFolios)
    return;
  madvise(const_cast<char *>(recent.front().data()), recent.front().size(), MADV_DONTNEED);
  recent.erase(recent.begin());
  ++residency().released;
}

const Mapping *mappingOf(StringRef range) {
  auto &mappings = residency().mappings;
  auto found = mappings.upper_bound(range.begin());
  return found == mappings.end() || range.begin() < found->second.bytes.begin() ? nullptr
                                                                                : &found->second;
}

} // namespace

MappedFile::~MappedFile() {
  if (mapping.empty())
    return;
  forgetMapping(mapping);
  std::scoped_lock lock(residency().mutex);
  ++residency().released;
  residency().mappings.erase(mapping.end());
  llvm::erase_if(residency().recent, [&](StringRef folio) { return contains(folio); });
  munmap(const_cast<char *>(mapping.data()), mapping.size());
}

Expected<std::unique_ptr<MappedFile>> MappedFile::map(int descriptor, StringRef path,
                                                      StringRef partName) {
  struct stat status{};
  if (fstat(descriptor, &status) != 0)
    return fail("cannot read the file: {0}", llvm::sys::StrError());
  size_t size = status.st_size;
  int access = isMirrored(path) ? PROT_NONE : PROT_READ;
  // FUSE refuses a shared mapping under direct_io, which is how buckets are mounted.
  void *start = size ? mmap(nullptr, size, access, MAP_PRIVATE, descriptor, 0) : nullptr;
  if (start == MAP_FAILED)
    return fail("cannot map the file: {0}", llvm::sys::StrError());
  StringRef bytes(static_cast<char *>(start), size);
  if (size && isMirrored(path))
    watchMapping(path, bytes);
  std::scoped_lock lock(residency().mutex);
  if (size)
    residency().mappings[bytes.end()] = {bytes, path.str(), partName.str(), status};
  return std::unique_ptr<MappedFile>(new MappedFile(path, bytes));
}

Expected<std::unique_ptr<MappedFile>> MappedFile::open(StringRef path, StringRef partName) {
  // Merely opening a device can have an effect.
  if (struct stat status{}; stat(path.str().c_str(), &status) == 0 && !S_ISREG(status.st_mode))
    return fail("this is {0}, not a file",
                S_ISDIR(status.st_mode) ? "a folder" : "a pipe or device");
  int descriptor = ::open(path.str().c_str(), O_RDONLY | O_CLOEXEC | O_NONBLOCK);
  if (descriptor < 0)
    return fail("cannot open the file: {0}", llvm::sys::StrError());
  llvm::scope_exit closer([&] { close(descriptor); });
  return map(descriptor, path, partName);
}

Expected<std::unique_ptr<MappedFile>>
MappedFile::spool(function_ref<Error(raw_ostream &)> produce) {
  int descriptor = TRY(ScratchFile::openNameless());
  llvm::scope_exit closer([&] { close(descriptor); });
  TRY(writeToDescriptor(descriptor, "a temporary file", produce));
  return map(descriptor, "", "");
}

void doneReading(StringRef range) {
  // Tiny tensors come by the thousand from the folio of the one before.
  thread_local StringRef last;
  thread_local uint64_t releasedThen = 0;
  if (range.begin() >= last.begin() && range.end() <= last.end() &&
      releasedThen == residency().released)
    return;
  std::scoped_lock lock(residency().mutex);
  const Mapping *found = mappingOf(range);
  if (!found)
    return;
  StringRef mapping = found->bytes;
  size_t offset = range.begin() - mapping.begin();
  for (size_t at = offset - offset % folioBytes; at < offset + range.size(); at += folioBytes)
    touchFolio(last = mapping.substr(at, folioBytes));
  releasedThen = residency().released;
}

bool copyFromFile(StringRef range, char *to) {
  // The caller keeps the file mapped, so its entry stays as it is.
  std::unique_lock lock(residency().mutex);
  const Mapping *found = mappingOf(range);
  lock.unlock();
  if (!found || found->path.empty() || isMirrored(found->path))
    return false;
  int descriptor = ::open(found->path.c_str(), O_RDONLY | O_CLOEXEC | O_NONBLOCK);
  if (descriptor < 0)
    return false;
  llvm::scope_exit closer([&] { close(descriptor); });
  struct stat now{};
  return fstat(descriptor, &now) == 0 && now.st_dev == found->status.st_dev &&
         now.st_ino == found->status.st_ino &&
         pread(descriptor, to, range.size(), range.begin() - found->bytes.begin()) ==
             std::ssize(range);
}

void forEachChunk(StringRef bytes, function_ref<void(StringRef)> consume) {
  for (size_t at = 0; at < bytes.size(); at += limits::chunkBytes) {
    StringRef chunk = bytes.substr(at, limits::chunkBytes);
    consume(chunk);
    doneReading(chunk);
  }
}

std::string atByte(StringRef range) {
  std::scoped_lock lock(residency().mutex);
  const Mapping *found = mappingOf(range);
  if (!found || found->path.empty())
    return "";
  return formatted(" at byte {0}{1}", range.begin() - found->bytes.begin(),
                   found->partName.empty() ? "" : " of " + quote(found->partName));
}

// A file that is cut within its last page, or cut and filled again, raises no SIGBUS.
Error checkInputsUnchanged() {
  std::scoped_lock lock(residency().mutex);
  for (const auto &[bytes, path, partName, old] : llvm::make_second_range(residency().mappings)) {
    struct stat now{};
    // If the path now leads to another file, the mapped one was replaced whole, and is intact.
    if (path.empty() || isMirrored(path) || stat(path.c_str(), &now) != 0 ||
        now.st_ino != old.st_ino)
      continue;
    if (now.st_size != old.st_size || now.st_mtim.tv_sec != old.st_mtim.tv_sec ||
        now.st_mtim.tv_nsec != old.st_mtim.tv_nsec)
      return fail("the input {0} {1} while it was read", quote(path),
                  now.st_size < old.st_size ? "shrank" : "changed");
  }
  return Error::success();
}

} // namespace ckpt
