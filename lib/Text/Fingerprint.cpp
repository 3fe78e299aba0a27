#include "Text/Fingerprint.h"

#include "Support/Errors.h"
#include "Support/Folders.h"

#include "llvm/Support/FileSystem.h"
#include "llvm/Support/Path.h"
#include "llvm/Support/xxhash.h"

namespace ckpt {
namespace {

std::string contentOf(const MappedFile &file) {
  constexpr size_t sample = 1 << 20;
  StringRef bytes = file.bytes();
  return formatted("{0}:{1:x-}", bytes.size(),
                   llvm::xxh3_64bits(bytes.take_front(sample)) +
                       llvm::xxh3_64bits(bytes.take_back(sample)));
}

/// Empty if there is no such file.
std::string sealOf(StringRef path) {
  llvm::sys::fs::file_status status;
  if (llvm::sys::fs::status(path, status))
    return "";
  std::string identity = formatted("{0} {1}", status.getUniqueID().getFile(),
                                   status.getLastModificationTime().time_since_epoch().count());
  return formatted("{0:x-}", llvm::xxh3_64bits(identity));
}

} // namespace

std::string fingerprint(const MappedFile &file) {
  return contentOf(file) + ":" + sealOf(file.path());
}

Expected<std::unique_ptr<MappedFile>> openFingerprinted(StringRef name, StringRef expected,
                                                        StringRef textPath) {
  StringRef seal = expected.split(':').second.split(':').second;
  std::optional<std::string> path;
  if (!seal.empty() && seal == sealOf(name))
    path = name;
  else if (!textPath.empty())
    path = pathWithin(llvm::sys::path::parent_path(textPath), name);
  if (!path)
    return fail("that is outside the text's folder, and it has changed or gone since the text was "
                "printed, or the text is from another machine");
  auto file = TRY(MappedFile::open(*path));
  if (contentOf(*file) != expected.drop_back(seal.size()).rtrim(':'))
    return fail("it has changed");
  return file;
}

} // namespace ckpt
