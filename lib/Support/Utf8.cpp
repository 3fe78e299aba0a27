#include "Support/Utf8.h"

#include "Support/Limits.h"
#include "Support/MappedFile.h"

#include "llvm/ADT/StringExtras.h"

#include <array>

namespace ckpt {
namespace {

constexpr size_t lookBack = 3, blockBytes = 256;
using Window = std::array<uint8_t, lookBack + blockBytes>;

/// Protocol 2 spells gigabytes of payload as text, so this has no branch, and is vectorized.
bool isValid(const Window &window) {
  uint8_t bad = 0;
  for (size_t i = lookBack; i < window.size(); ++i) {
    uint8_t byte = window[i], last = window[i - 1], second = window[i - 2], third = window[i - 3];
    uint8_t mustContinue = (last >= 0xc0) | (second >= 0xe0) | (third >= 0xf0);
    uint8_t overlong = ((byte & 0xfe) == 0xc0) | ((last == 0xe0) & (byte < 0xa0)) |
                       ((last == 0xf0) & (byte < 0x90));
    uint8_t tooLarge = (byte > 0xf4) | ((last == 0xf4) & (byte > 0x8f));
    bad |= (mustContinue ^ ((byte & 0xc0) == 0x80)) | overlong | tooLarge;
  }
  return !bad;
}

} // namespace

bool isPythonText(StringRef text) {
  if (text.size() < blockBytes && llvm::isASCII(text))
    return true;
  Window window{};
  // The last block ends in zeros, which show up an unfinished character.
  for (size_t at = 0; at <= text.size(); at += blockBytes) {
    StringRef block = text.substr(at, blockBytes);
    std::copy(window.end() - lookBack, window.end(), window.begin());
    std::fill(std::copy(block.bytes_begin(), block.bytes_end(), window.begin() + lookBack),
              window.end(), 0);
    if (!isValid(window))
      return false;
    if (at > 0 && at % limits::chunkBytes == 0)
      doneReading(text.slice(at - limits::chunkBytes, at));
  }
  return true;
}

} // namespace ckpt
