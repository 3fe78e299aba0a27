// A temporary file that another program can open by name.
#pragma once

#include "Support/LLVM.h"

#include "llvm/ADT/SmallString.h"
#include "llvm/Support/FileUtilities.h"

namespace ckpt {

class ScratchFile {
public:
  /// Creates the file, readable only by its owner: it will hold a checkpoint's bytes in a folder
  /// that all users share.
  Error create();
  /// Creates a scratch file, opens it and unlinks it. Returns the descriptor.
  static Expected<int> openNameless();

  /// Empty until it has been created.
  StringRef path() const { return name; }

private:
  llvm::SmallString<128> name;
  llvm::FileRemover remover;
};

} // namespace ckpt
