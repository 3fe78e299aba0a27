// Writes to a descriptor from a second thread, so that the first can prepare what comes next.
#pragma once

#include "Support/Progress.h"

#include <array>
#include <condition_variable>
#include <mutex>
#include <thread>

namespace ckpt {

/// The kernel serializes buffered writes to a file, so one dedicated thread is as fast as several.
/// The thread starts only if the output is large.
class FileStream : public raw_ostream {
public:
  /// How many pieces can be in flight at once.
  static constexpr size_t depth = 3;

  explicit FileStream(int descriptor);
  ~FileStream() override;

  /// Queues `bytes` without copying them. They must stay valid until `depth` more pieces have been
  /// queued, or until `wait` has returned.
  void lend(StringRef bytes);
  /// Waits for all earlier output, and then writes `bytes` on the calling thread.
  void writeNow(StringRef bytes);
  /// Writes the `size` bytes that `fill` puts into a buffer of the stream's.
  Error compose(size_t size, function_ref<Error(MutableArrayRef<char>)> fill);
  /// Waits until everything has been written, and returns the first error.
  std::error_code wait();

  /// If not null, this progress bar advances by the size of each piece.
  Progress *progress = nullptr;

private:
  struct Piece {
    /// The small writes that come before the body.
    SmallVector<char, 0> head;
    StringRef body;
    SmallVector<char, 0> buffer;
  };

  void write_impl(const char *bytes, size_t size) override;
  uint64_t current_pos() const override { return position; }

  Piece &current() { return pieces[sent % depth]; }
  void takeBuffered();
  void drain();
  void send(StringRef body);
  void serve();
  void writeOut(const Piece &piece);

  int descriptor;
  uint64_t position = 0;
  bool takingBuffered = false;
  std::array<Piece, depth> pieces;
  std::error_code error;

  std::thread writer;
  std::mutex mutex;
  std::condition_variable changed;
  uint64_t sent = 0, written = 0;
  bool closing = false;
};

} // namespace ckpt
