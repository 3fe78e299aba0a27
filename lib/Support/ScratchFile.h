// A temporary file that another program can open by name.
#pragma once

#include "Support/Errors.h"

#include "llvm/ADT/SmallString.h"
#include "llvm/Support/FileUtilities.h"

namespace ckpt {

class ScratchFile {
public:
  Error create() {
    if (std::error_code code = llvm::sys::fs::createTemporaryFile("ckpt", "", name))
      return fail("cannot make a temporary file: {0}; TMPDIR chooses its folder", code.message());
    remover.setFile(name);
    return Error::success();
  }

  /// Empty until it has been created.
  StringRef path() const { return name; }

private:
  llvm::SmallString<128> name;
  llvm::FileRemover remover;
};

} // namespace ckpt
