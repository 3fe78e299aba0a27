// Reads a range of bytes from front to back, never past its end.
#pragma once

#include "Support/Errors.h"

#include "llvm/Support/Endian.h"

namespace ckpt {

class Cursor {
public:
  /// Messages count offsets from the start of `bytes`.
  explicit Cursor(StringRef bytes, uint64_t offset = 0) : bytes(bytes), position(offset) {}

  uint64_t offset() const { return position; }
  StringRef rest() const { return bytes.substr(position); }

  [[gnu::always_inline]] Expected<StringRef> take(uint64_t size) {
    if (position > bytes.size() || size > bytes.size() - position) [[unlikely]]
      return cutShort(size);
    position += size;
    return StringRef(bytes.data() + position - size, size);
  }

  /// A little-endian number.
  template <typename T>
  [[gnu::always_inline]] Expected<T> read() {
    return llvm::support::endian::read<T>(TRY(take(sizeof(T))).data(), llvm::endianness::little);
  }

  /// The bytes before the next newline, which is consumed too.
  Expected<StringRef> line() {
    return TRY(take(std::min(rest().find('\n'), rest().size()) + 1)).drop_back();
  }

private:
  [[gnu::cold, gnu::noinline]] Error cutShort(uint64_t size) const {
    return fail("cut short: {0} bytes are needed at byte {1}, but the data ends at byte {2}", size,
                position, bytes.size());
  }

  StringRef bytes;
  uint64_t position;
};

} // namespace ckpt
