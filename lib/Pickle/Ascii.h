// A fast test for ASCII. Most strings in a pickle are short and pass it.
#pragma once

#include "Support/LLVM.h"

#include <cstring>

namespace ckpt {

/// With `Copies`, it also copies the text to `copy`, whatever the answer.
template <bool Copies = false>
inline bool isPlainAscii(StringRef text, char *copy = nullptr) {
  uint64_t bits = 0;
  auto take = [&](auto unit, size_t at) {
    std::memcpy(&unit, text.data() + at, sizeof unit);
    if constexpr (Copies)
      std::memcpy(copy + at, &unit, sizeof unit);
    bits |= unit;
  };
  constexpr size_t word = sizeof bits;
  if (text.size() < word) {
    for (size_t at = 0; at < text.size(); ++at)
      take(uint8_t(), at);
  } else {
    take(uint64_t(), text.size() - word);
    for (size_t at = 0; at + word < text.size(); at += word)
      take(uint64_t(), at);
  }
  return (bits & 0x8080808080808080) == 0;
}

} // namespace ckpt
