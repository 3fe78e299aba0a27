// Computes a tile of an expression from the tiles of its inputs. A tile is a contiguous range of
// elements.
#pragma once

#include "Data/Deferred.h"
#include "Data/ReadLog.h"
#include "Support/MappedFile.h"

namespace ckpt {

/// Each thread has its own evaluator. The evaluators of one `run` share their CRC checks and their
/// cached results.
class TileEvaluator {
public:
  /// Runs `work`, and then fails if a source that it has read from is damaged.
  static Error run(ReadLog &log, function_ref<Error(TileEvaluator &)> work);

  /// Fills `tile` with the bytes of `data` from `offset` on.
  Error read(const Data &data, uint64_t offset, MutableArrayRef<char> tile);
  /// Passes `range` of `data` to `use`, without a copy if the bytes lie in a source. The range
  /// should be small, since it may have to be computed into a buffer.
  Error borrow(const Data &data, ByteRange range, function_ref<void(StringRef)> use);
  /// Like `borrow`, for a user that jumps about in the range. The bytes of a file are read into the
  /// cache in one sweep, which also takes less time than mapping their pages.
  Error borrowCached(const Data &data, ByteRange range, function_ref<void(StringRef)> use);
  /// Returns all the bytes of `data`, which stay valid until the run ends. Large results lie in a
  /// mapped file, so the caller should call doneReading on the parts that it has read.
  Expected<StringRef> whole(const Data &data);
  /// Computes tiles on every core, and passes them to `consume` one at a time, in order. The tile
  /// boundaries do not depend on the number of threads.
  Error forEachTile(const Data &data, function_ref<void(StringRef)> consume);
  /// Runs tasks on a few cores, in any order. Each is given the evaluator of its thread.
  Error share(uint64_t tasks, function_ref<Error(TileEvaluator &, uint64_t task)> work);

  /// The result of `data.expand()`, cached until the run ends.
  Expected<const Data *> expanded(const DeferredData &data);

  ReadLog &log;

private:
  struct Shared;

  TileEvaluator(ReadLog &log, Shared &shared) : log(log), shared(shared) {}

  SmallVector<char, 0> takeBuffer();
  Expected<StringRef> open(const SourceData &source, ByteRange range);
  bool isWorthKeeping(const Operation &operation, ByteRange range);
  Expected<StringRef> kept(const Data &data);

  Shared &shared;
  /// Spare buffers for `borrow`. Each nested call takes one, and puts it back when it returns.
  std::vector<SmallVector<char, 0>> buffers;
};

/// The size of tile in which `data` is best computed.
uint64_t tileBytesOf(const Data &data);

/// Looks through operations that only select a contiguous part of their input. Returns the
/// underlying data, and the offset at which the bytes of `data` start in it.
std::pair<const Data *, uint64_t> originOf(const Data &data);

/// Fails if `source` has a recorded CRC that differs from `crc`. Otherwise logs it as checked.
Error confirmCrc(const SourceData &source, uint32_t crc, ReadLog &log);

} // namespace ckpt
