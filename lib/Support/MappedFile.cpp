#include "Support/MappedFile.h"

#include "Support/Errors.h"
#include "Support/Limits.h"
#include "Support/OutputFile.h"

#include "llvm/ADT/ScopeExit.h"
#include "llvm/ADT/SmallString.h"
#include "llvm/Support/Errno.h"
#include "llvm/Support/FileSystem.h"

#include <csignal>
#include <fcntl.h>
#include <map>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

namespace ckpt {
namespace {

/// The kernel maps a whole folio on a fault, and a folio can be this large.
constexpr uintptr_t folioBytes = 2 << 20;
constexpr size_t residentFolios = 4;

/// The live mappings, by their end, and the folios of them that were read lately.
struct Residency {
  std::map<const char *, StringRef> mappings;
  SmallVector<StringRef, residentFolios + 1> recent;
};

Residency &residency() {
  thread_local Residency state;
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
}

} // namespace

MappedFile::MappedFile(StringRef path, StringRef mapping) : name(path), mapping(mapping) {
  if (!mapping.empty())
    residency().mappings[mapping.end()] = mapping;
}

MappedFile::~MappedFile() {
  if (mapping.empty())
    return;
  residency().mappings.erase(mapping.end());
  llvm::erase_if(residency().recent, [&](StringRef folio) { return contains(folio); });
  munmap(const_cast<char *>(mapping.data()), mapping.size());
}

Expected<std::unique_ptr<MappedFile>> MappedFile::map(int descriptor, StringRef path) {
  struct stat status{};
  if (fstat(descriptor, &status) != 0)
    return fail("cannot read the file: {0}", llvm::sys::StrError());
  if (!S_ISREG(status.st_mode))
    return fail("this is {0}, not a file",
                S_ISDIR(status.st_mode) ? "a folder" : "a pipe or device");
  size_t size = status.st_size;
  void *start = size ? mmap(nullptr, size, PROT_READ, MAP_SHARED, descriptor, 0) : nullptr;
  if (start == MAP_FAILED)
    return fail("cannot map the file: {0}", llvm::sys::StrError());
  return std::unique_ptr<MappedFile>(new MappedFile(path, {static_cast<char *>(start), size}));
}

Expected<std::unique_ptr<MappedFile>> MappedFile::open(StringRef path) {
  int descriptor = ::open(path.str().c_str(), O_RDONLY | O_CLOEXEC | O_NONBLOCK);
  if (descriptor < 0)
    return fail("cannot open the file: {0}", llvm::sys::StrError());
  llvm::scope_exit closer([&] { close(descriptor); });
  return map(descriptor, path);
}

Expected<std::unique_ptr<MappedFile>>
MappedFile::spool(function_ref<Error(raw_ostream &)> produce) {
  int descriptor = -1;
  llvm::SmallString<128> path;
  if (std::error_code code = llvm::sys::fs::createTemporaryFile("ckpt", "", descriptor, path))
    return fail("cannot make a temporary file: {0}; TMPDIR chooses its folder", code.message());
  unlink(path.c_str());
  llvm::scope_exit closer([&] { close(descriptor); });
  TRY(writeToDescriptor(descriptor, "a temporary file", produce));
  return map(descriptor, path);
}

void doneReading(StringRef range) {
  auto &mappings = residency().mappings;
  auto found = mappings.upper_bound(range.begin());
  if (found == mappings.end() || range.begin() < found->second.begin())
    return;
  StringRef mapping = found->second;
  size_t offset = range.begin() - mapping.begin();
  for (size_t at = offset - offset % folioBytes; at < offset + range.size(); at += folioBytes)
    touchFolio(mapping.substr(at, folioBytes));
}

void forEachChunk(StringRef bytes, function_ref<void(StringRef)> consume) {
  for (size_t at = 0; at < bytes.size(); at += limits::chunkBytes) {
    StringRef chunk = bytes.substr(at, limits::chunkBytes);
    consume(chunk);
    doneReading(chunk);
  }
}

void reportShrinkingInputs() {
  std::signal(SIGBUS, [](int) {
    constexpr char message[] = "error: the input shrank, or its disk failed, while it was read\n";
    [[maybe_unused]] ssize_t written = write(STDERR_FILENO, message, sizeof message - 1);
    discardUnfinishedOutput();
    _exit(1);
  });
}

} // namespace ckpt
