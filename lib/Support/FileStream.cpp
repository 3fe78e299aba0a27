#include "Support/FileStream.h"

#include "Support/Errors.h"
#include "Support/Limits.h"
#include "Support/Threads.h"

#include "llvm/Support/Alignment.h"
#include "llvm/Support/SaveAndRestore.h"

#include <fcntl.h>
#include <poll.h>
#include <unistd.h>

namespace ckpt {
namespace {

/// ext4 accounts for each block as it is written, a quarter of the time, unless it has them
/// already. Only speed depends on this, so a failure is left for the write to meet.
void allocateNext(int descriptor, size_t size) {
  if (off_t offset = lseek(descriptor, 0, SEEK_CUR); offset >= 0)
    std::ignore = fallocate(descriptor, FALLOC_FL_KEEP_SIZE, offset, static_cast<off_t>(size));
}

} // namespace

FileStream::FileStream(int descriptor) : descriptor(descriptor) { SetBufferSize(16 << 10); }

FileStream::~FileStream() {
  std::ignore = wait();
  if (!writer.joinable())
    return;
  {
    std::scoped_lock lock(mutex);
    closing = true;
  }
  changed.notify_all();
  writer.join();
}

void FileStream::write_impl(const char *bytes, size_t size) {
  position += size;
  for (StringRef rest(bytes, size); !rest.empty(); rest = rest.substr(limits::chunkBytes)) {
    llvm::append_range(current().head, rest.take_front(limits::chunkBytes));
    if (current().head.size() >= limits::chunkBytes)
      send("");
  }
  // A buffer comes before it is full only on `flush`, whose caller wants the bytes out.
  if (size < GetBufferSize() && !takingBuffered)
    drain();
}

void FileStream::takeBuffered() {
  llvm::SaveAndRestore taking(takingBuffered, true);
  flush();
}

void FileStream::lend(StringRef bytes) {
  takeBuffered();
  position += bytes.size();
  send(bytes);
}

void FileStream::writeNow(StringRef bytes) {
  takeBuffered();
  drain();
  position += bytes.size();
  if (progress)
    progress->advance(bytes.size());
  allocateNext(descriptor, bytes.size());
  writeOut({.body = bytes});
}

Error FileStream::compose(size_t size, function_ref<Error(MutableArrayRef<char>)> fill) {
  takeBuffered();
  // Kernels write fastest to whole cache lines.
  constexpr size_t lineBytes = 64;
  auto &buffer = current().buffer;
  if (buffer.size() < size + lineBytes) {
    buffer = SmallVector<char, 0>();
    buffer.resize_for_overwrite(size + lineBytes);
  }
  char *start = buffer.data() + llvm::offsetToAlignedAddr(buffer.data(), llvm::Align(lineBytes));
  TRY(fill({start, size}));
  lend({start, size});
  return Error::success();
}

std::error_code FileStream::wait() {
  takeBuffered();
  drain();
  return error;
}

void FileStream::drain() {
  std::unique_lock lock(mutex);
  changed.wait(lock, [&] { return written == sent; });
  writeOut(current());
  current().head.clear();
}

void FileStream::send(StringRef body) {
  current().body = body;
  if (progress)
    progress->advance(current().head.size() + body.size());
  if (sent == 0)
    writer = startBeside([this] { serve(); });
  std::unique_lock lock(mutex);
  if (!writer.joinable())
    writeOut(pieces[written++ % depth]);
  ++sent;
  changed.notify_all();
  changed.wait(lock, [&] { return sent - written < depth; });
  current().head.clear();
  current().body = "";
}

void FileStream::serve() {
  std::unique_lock lock(mutex);
  while (true) {
    changed.wait(lock, [&] { return written < sent || closing; });
    if (written == sent)
      return;
    lock.unlock();
    const Piece &piece = pieces[written % depth];
    allocateNext(descriptor, piece.head.size() + piece.body.size());
    writeOut(piece);
    lock.lock();
    ++written;
    changed.notify_all();
  }
}

void FileStream::writeOut(const Piece &piece) {
  for (StringRef rest : {StringRef(piece.head.data(), piece.head.size()), piece.body})
    while (!rest.empty() && !error) {
      ssize_t size = ::write(descriptor, rest.data(), std::min(rest.size(), limits::chunkBytes));
      if (size >= 0)
        rest = rest.drop_front(size);
      else if (pollfd room{descriptor, POLLOUT, 0}; errno == EAGAIN)
        poll(&room, 1, -1);
      else if (errno != EINTR)
        error = llvm::errnoAsErrorCode();
    }
}

} // namespace ckpt
