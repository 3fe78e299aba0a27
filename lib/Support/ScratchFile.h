// A temporary file that another program can open by name.
#pragma once

#include "Support/LLVM.h"

#include "llvm/ADT/SmallString.h"
#include "llvm/Support/FileUtilities.h"

namespace ckpt {

class ScratchFile {
public:
  /// It holds a checkpoint's bytes in a folder that all users share, so only its owner can read it.
  Error create();
  /// Opens such a file, which has lost its name already.
  static Expected<int> openNameless();

  /// Empty until it has been created.
  StringRef path() const { return name; }

private:
  llvm::SmallString<128> name;
  llvm::FileRemover remover;
};

} // namespace ckpt
