// Numbers the bytes of the files that a text refers to, as if the files were concatenated.
#pragma once

#include "Support/MappedFile.h"

#include <map>
#include <optional>

namespace ckpt {

class InputFiles {
public:
  explicit InputFiles(ArrayRef<const MappedFile *> files = {}) {
    for (const MappedFile *file : files)
      add(*file);
  }

  void add(const MappedFile &file);
  bool empty() const { return byOffset.empty(); }

  /// Nothing if the bytes lie in none of the files.
  std::optional<uint64_t> offsetOf(StringRef bytes) const;
  /// The file that holds the whole of this range, and those bytes of it; or null.
  std::pair<const MappedFile *, StringRef> at(uint64_t offset, uint64_t size) const;

private:
  std::map<uint64_t, const MappedFile *> byOffset;
  std::map<const char *, uint64_t> byAddress;
  uint64_t total = 0;
};

} // namespace ckpt
