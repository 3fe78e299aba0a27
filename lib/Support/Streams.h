// Small adapters over output streams, and the checksum that they compute.
#pragma once

#include "Support/Progress.h"

#include "llvm/Support/EndianStream.h"

#include <functional>

namespace ckpt {

/// Extends a CRC-32 by `bytes`.
uint32_t updateCrc(uint32_t crc, StringRef bytes);

template <typename T>
void writeLittle(raw_ostream &out, std::type_identity_t<T> value) {
  llvm::support::endian::write(out, value, llvm::endianness::little);
}

/// A stream that passes its bytes to a function. The destructor flushes it.
class CallbackStream : public raw_ostream {
public:
  explicit CallbackStream(std::function<void(StringRef)> consume) : consume(std::move(consume)) {}
  ~CallbackStream() override { flush(); }

private:
  void write_impl(const char *bytes, size_t size) override {
    consume({bytes, size});
    position += size;
  }
  uint64_t current_pos() const override { return position; }

  std::function<void(StringRef)> consume;
  uint64_t position = 0;
};

/// How many bytes `produce` writes.
Expected<uint64_t> measure(function_ref<Error(raw_ostream &)> produce);

/// Writes bytes that may be a large part of a mapped file. `visit` sees each piece of them, in
/// order, while it is being written.
void writeMapped(raw_ostream &out, StringRef bytes, function_ref<void(StringRef)> visit = nullptr);

/// Writes `bytes` on the calling thread, which is faster when they are still in its cache.
void writeAtOnce(raw_ostream &out, StringRef bytes);

/// Writes the `size` bytes that `fill` puts into a buffer.
Error writeComposed(raw_ostream &out, size_t size, function_ref<Error(MutableArrayRef<char>)> fill);

/// Runs `produce`, and advances `progress` by what reaches `out`, if that is a file.
Error writeWithProgress(raw_ostream &out, Progress &progress,
                        function_ref<Error(raw_ostream &)> produce);

/// Decompresses raw deflate data, which must come to exactly `size` bytes.
Error inflateTo(raw_ostream &out, StringRef compressed, uint64_t size);
/// Decompresses Zstandard frames. Fails if the result exceeds `most` bytes.
Error decompressZstd(raw_ostream &out, StringRef compressed, uint64_t most);

} // namespace ckpt
