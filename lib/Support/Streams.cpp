#include "Support/Streams.h"

#include "Support/Errors.h"
#include "Support/FileStream.h"
#include "Support/Limits.h"
#include "Support/MappedFile.h"
#include "Support/Mirror.h"

#include "llvm/ADT/ScopeExit.h"
#include "llvm/Support/SaveAndRestore.h"

#include <libdeflate.h>
#include <zlib.h>
#include <zstd.h>

namespace ckpt {
namespace {

/// Less than this is copied in less time than it takes to wake a thread.
constexpr size_t worthHandingOver = 1 << 20;

FileStream *fileFor(raw_ostream &out, size_t size) {
  return size < worthHandingOver ? nullptr : dynamic_cast<FileStream *>(&out);
}

} // namespace

uint32_t updateCrc(uint32_t crc, StringRef bytes) {
  return bytes.empty() ? crc : libdeflate_crc32(crc, bytes.data(), bytes.size());
}

Expected<uint64_t> measure(function_ref<Error(raw_ostream &)> produce) {
  CallbackStream counter([](StringRef) {});
  TRY(produce(counter));
  return counter.tell();
}

void writeMapped(raw_ostream &out, StringRef bytes, function_ref<void(StringRef)> visit) {
  fetchFromMirror(bytes);
  FileStream *file = fileFor(out, bytes.size());
  if (!file)
    return forEachChunk(bytes, [&](StringRef chunk) {
      if (visit)
        visit(chunk);
      out << chunk;
    });
  constexpr size_t piece = 1 << 20, underway = FileStream::depth * piece;
  size_t released = 0;
  for (size_t at = 0; at < bytes.size(); at += piece) {
    file->lend(bytes.substr(at, piece));
    if (visit)
      visit(bytes.substr(at, piece));
    if (at >= underway)
      doneReading(bytes.substr(std::exchange(released, released + piece), piece));
  }
  // The stream keeps the error for its owner.
  std::ignore = file->wait();
  doneReading(bytes.substr(released));
}

void writeAtOnce(raw_ostream &out, StringRef bytes) {
  if (auto *file = dynamic_cast<FileStream *>(&out))
    file->writeNow(bytes);
  else
    out << bytes;
}

Error writeComposed(raw_ostream &out, size_t size,
                    function_ref<Error(MutableArrayRef<char>)> fill) {
  if (FileStream *file = fileFor(out, size))
    return file->compose(size, fill);
  SmallVector<char, 256> buffer;
  buffer.resize_for_overwrite(size);
  TRY(fill(buffer));
  out.write(buffer.data(), size);
  return Error::success();
}

Error writeWithProgress(raw_ostream &out, Progress &progress,
                        function_ref<Error(raw_ostream &)> produce) {
  auto *file = dynamic_cast<FileStream *>(&out);
  if (!file)
    return produce(out);
  llvm::SaveAndRestore follows(file->progress, &progress);
  return produce(out);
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

Error decompressZstd(raw_ostream &out, StringRef compressed, uint64_t most) {
  std::unique_ptr<ZSTD_DCtx, decltype(&ZSTD_freeDCtx)> context(ZSTD_createDCtx(), ZSTD_freeDCtx);
  if (!context)
    return fail("out of memory");
  SmallVector<char, 0> buffer;
  buffer.resize_for_overwrite(ZSTD_DStreamOutSize());
  ZSTD_inBuffer input{compressed.data(), compressed.size(), 0};
  uint64_t total = 0;
  for (size_t unfinished = 1; unfinished || input.pos < input.size;) {
    ZSTD_outBuffer output{buffer.data(), buffer.size(), 0};
    size_t start = input.pos;
    unfinished = ZSTD_decompressStream(context.get(), &output, &input);
    doneReading(compressed.slice(start, input.pos));
    if (ZSTD_isError(unfinished))
      return fail("its compressed data is damaged: {0}", ZSTD_getErrorName(unfinished));
    if (unfinished && input.pos == input.size && output.pos < output.size)
      return fail("its compressed data is cut short");
    if ((total += output.pos) > most)
      return fail("its compressed data comes to more than the limit of {0} bytes", most);
    out.write(buffer.data(), output.pos);
  }
  return Error::success();
}

} // namespace ckpt
