#include "Support/FileState.h"

#include "Support/Errors.h"

#include "llvm/Support/FileSystem.h"

namespace ckpt {

namespace fs = llvm::sys::fs;

std::optional<std::string> versionOfFile(const Twine &path) {
  fs::file_status status;
  if (fs::status(path, status))
    return std::nullopt;
  return formatted("{0} {1}", status.getSize(),
                   status.getLastModificationTime().time_since_epoch().count());
}

std::string stateOfFile(const Twine &path) {
  fs::UniqueID id;
  return fs::getUniqueID(path, id) ? ""
                                   : formatted("{0} {1} {2}", id.getDevice(), id.getFile(),
                                               versionOfFile(path).value_or(""));
}

} // namespace ckpt
