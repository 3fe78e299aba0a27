// A fast test for ASCII. Most strings in a pickle are short and pass it.
#pragma once

#include "Support/LLVM.h"

#include "llvm/Support/Endian.h"

namespace ckpt {

inline bool isPlainAscii(StringRef text) {
  using llvm::support::endian::read64le;
  constexpr size_t word = 8;
  uint64_t bits = 0;
  if (text.size() < word) {
    for (uint8_t byte : text.bytes())
      bits |= byte;
  } else {
    bits = read64le(text.end() - word);
    for (size_t at = 0; at + word < text.size(); at += word)
      bits |= read64le(text.data() + at);
  }
  return (bits & 0x8080808080808080) == 0;
}

/// Like isPlainAscii, and copies the text to `to` whatever the answer.
inline bool copyIfPlainAscii(char *to, StringRef text) {
  using namespace llvm::support::endian;
  constexpr size_t word = 8;
  uint64_t bits = 0;
  auto copyWord = [&](size_t at) {
    uint64_t bytes = read64le(text.data() + at);
    write64le(to + at, bytes);
    bits |= bytes;
  };
  if (text.size() < word) {
    for (uint8_t byte : text.bytes())
      bits |= static_cast<uint8_t>(*to++ = static_cast<char>(byte));
  } else {
    copyWord(text.size() - word);
    for (size_t at = 0; at + word < text.size(); at += word)
      copyWord(at);
  }
  return (bits & 0x8080808080808080) == 0;
}

} // namespace ckpt
