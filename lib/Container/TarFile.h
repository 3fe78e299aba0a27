// Reads and writes tar archives; knows nothing of checkpoints.
#pragma once

#include "Support/LLVM.h"

#include <map>
#include <string>

namespace ckpt {

bool hasTarHeader(StringRef bytes);

struct TarContents {
  /// The content of each regular file, by name.
  std::map<std::string, StringRef> members;
  /// The rest of the input, starting at the block of zeros that ends the archive.
  StringRef rest;
};
Expected<TarContents> readTarMembers(StringRef bytes);

struct TarMember {
  StringRef name;
  uint64_t size;
  function_ref<Error(raw_ostream &)> produce;
};

Error writeTarMembers(raw_ostream &out, ArrayRef<TarMember> members);

} // namespace ckpt
