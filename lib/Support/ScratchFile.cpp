#include "Support/ScratchFile.h"

#include "Support/Errors.h"

#include "llvm/Support/Errno.h"
#include "llvm/Support/Path.h"

#include <fcntl.h>

namespace ckpt {

static Error cannotMake(const std::string &cause) {
  return fail("cannot make a temporary file: {0}; TMPDIR chooses its folder", cause);
}

Error ScratchFile::create() {
  namespace fs = llvm::sys::fs;
  llvm::SmallString<128> model;
  llvm::sys::path::system_temp_directory(/*erasedOnReboot=*/true, model);
  llvm::sys::path::append(model, "ckpt-%%%%%%%%");
  if (std::error_code code = fs::createUniqueFile(model, name, fs::owner_read | fs::owner_write))
    return cannotMake(code.message());
  remover.setFile(name);
  return Error::success();
}

Expected<int> ScratchFile::openNameless() {
  ScratchFile file;
  TRY(file.create());
  int descriptor = open(file.name.c_str(), O_RDWR | O_CLOEXEC);
  if (descriptor < 0)
    return cannotMake(llvm::sys::StrError());
  return descriptor;
}

} // namespace ckpt
