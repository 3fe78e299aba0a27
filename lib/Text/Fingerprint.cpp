#include "Text/Fingerprint.h"

#include "Support/Errors.h"
#include "Support/Folders.h"

#include "llvm/ADT/SmallString.h"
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

std::string hashOfAll(const MappedFile &file) {
  std::string hashes;
  forEachChunk(file.bytes(),
               [&](StringRef chunk) { hashes += formatted("{0:x-},", llvm::xxh3_64bits(chunk)); });
  return formatted("={0:x-}", llvm::xxh3_64bits(hashes));
}

/// Tells one copy of a file from any other. Empty if there is no such file.
std::string sealOf(StringRef path) {
  llvm::sys::fs::file_status status;
  if (llvm::sys::fs::status(path, status))
    return "";
  std::string identity = formatted("{0} {1}", status.getUniqueID().getFile(),
                                   status.getLastModificationTime().time_since_epoch().count());
  return formatted("{0:x-}", llvm::xxh3_64bits(identity));
}

/// The folder with a link to each printed file of that fingerprint. A link's name is the copy's
/// seal.
std::string linksFor(StringRef fingerprint) {
  llvm::SmallString<128> cache;
  if (!llvm::sys::path::cache_directory(cache))
    return "";
  return formatted("{0}/ckpt-opt/printed/{1:x-}", cache, llvm::xxh3_64bits(fingerprint));
}

/// A printed copy that is still as it was. The links to others are removed.
std::optional<std::string> printedCopyOf(StringRef fingerprint) {
  std::string folder = linksFor(fingerprint);
  std::optional<std::string> found;
  for (const std::string &seal :
       llvm::expectedToOptional(listFolder(folder)).value_or(FolderNames()))
    if (std::string link = pathIn(folder, seal); sealOf(link) != seal)
      std::ignore = llvm::sys::fs::remove(link);
    else if (llvm::SmallString<128> path; !llvm::sys::fs::real_path(link, path))
      found = path.str();
  return found;
}

} // namespace

std::string rememberFingerprint(const MappedFile &file, bool readsAll) {
  std::string fingerprint =
      contentOf(file) + ":" + (readsAll ? hashOfAll(file) : sealOf(file.path()));
  std::string folder = linksFor(fingerprint);
  // Without the link, the text still opens beside its file.
  if (llvm::SmallString<128> path;
      !folder.empty() && !llvm::sys::fs::real_path(file.path(), path) &&
      !llvm::sys::fs::create_directories(folder, true, llvm::sys::fs::owner_all)) {
    std::string link = pathIn(folder, sealOf(path));
    if (!llvm::sys::fs::exists(link))
      std::ignore = llvm::sys::fs::remove(link);
    std::ignore = llvm::sys::fs::create_link(path, link);
  }
  return fingerprint;
}

Expected<std::unique_ptr<MappedFile>> openFingerprinted(StringRef name, StringRef expected,
                                                        StringRef textPath) {
  StringRef proof = expected.split(':').second.split(':').second;
  // Texts of the first release name their file by its whole path.
  std::optional<std::string> path =
      !proof.empty() && proof == sealOf(name) ? name.str() : printedCopyOf(expected);
  if (!path && !textPath.empty())
    path = pathWithin(llvm::sys::path::parent_path(textPath), name);
  if (!path)
    return fail("that is outside the text's folder, and it has changed or gone since the text was "
                "printed, or the text is from another machine");
  auto file = TRY(MappedFile::open(*path));
  if (contentOf(*file) != expected.drop_back(proof.size()).rtrim(':') ||
      (proof.starts_with("=") && hashOfAll(*file) != proof))
    return fail("it has changed");
  return file;
}

} // namespace ckpt
