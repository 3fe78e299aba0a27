#include "Support/Streams.h"

#include "Support/Errors.h"
#include "Support/Limits.h"
#include "Support/MappedFile.h"

#include "llvm/ADT/ScopeExit.h"

#include <libdeflate.h>
#include <zlib.h>

namespace ckpt {

uint32_t updateCrc(uint32_t crc, StringRef bytes) {
  return bytes.empty() ? crc : libdeflate_crc32(crc, bytes.data(), bytes.size());
}

Expected<uint64_t> measure(function_ref<Error(raw_ostream &)> produce) {
  CallbackStream counter([](StringRef) {});
  TRY(produce(counter));
  return counter.tell();
}

void writeMapped(raw_ostream &out, StringRef bytes) {
  forEachChunk(bytes, [&](StringRef chunk) { out << chunk; });
}

// libdeflate inflates only whole buffers, so this is zlib's job.
Error inflateTo(raw_ostream &out, StringRef compressed, uint64_t size) {
  z_stream stream{};
  if (inflateInit2(&stream, -MAX_WBITS) != Z_OK)
    return fail("out of memory");
  llvm::scope_exit end([&] { inflateEnd(&stream); });
  std::vector<char> buffer(std::min(size, limits::chunkBytes) + 1);
  int status = Z_OK;
  while (status == Z_OK && stream.total_out <= size) {
    StringRef input = compressed.substr(stream.total_in, limits::chunkBytes);
    stream.next_in = const_cast<Bytef *>(input.bytes_begin());
    stream.avail_in = input.size();
    stream.next_out = reinterpret_cast<Bytef *>(buffer.data());
    stream.avail_out = buffer.size();
    status = inflate(&stream, Z_NO_FLUSH);
    doneReading(input);
    out.write(buffer.data(), buffer.size() - stream.avail_out);
  }
  if (status != Z_OK && status != Z_STREAM_END)
    return fail("its compressed data is damaged at byte {0}", stream.total_in);
  if (stream.total_out != size)
    return fail("its compressed data does not come to the {0} bytes that it declares", size);
  return Error::success();
}

} // namespace ckpt
