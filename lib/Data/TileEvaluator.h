// Computes any tile of an expression, which is a run of its elements, from the tiles of its inputs.
#pragma once

#include "Data/Deferred.h"
#include "Data/ReadLog.h"
#include "Support/MappedFile.h"

namespace ckpt {

/// Each thread has one of its own. Those of one `run` share what has been checked and kept.
class TileEvaluator {
public:
  /// Runs `work`, and then fails if a source that it has read from is damaged.
  static Error run(ReadLog &log, function_ref<Error(TileEvaluator &)> work);

  /// Fills `tile` with the bytes of `data` from `offset` on.
  Error read(const Data &data, uint64_t offset, MutableArrayRef<char> tile);
  /// Shows `use` a bounded range of `data`, without a copy if it lies in a source.
  Error borrow(const Data &data, ByteRange range, function_ref<void(StringRef)> use);
  /// All the bytes of `data` until the run ends. Many of them lie in a mapped file, and the caller
  /// says when it is `doneReading` those.
  Expected<StringRef> whole(const Data &data);
  /// Computes tiles on every core, and gives them to `consume` one at a time, in order. Their
  /// bounds do not depend on the number of threads.
  Error forEachTile(const Data &data, function_ref<void(StringRef)> consume);

  /// What `data` stands for, until the run ends.
  Expected<const Data *> expanded(const DeferredData &data);

  ReadLog &log;

private:
  struct Shared;

  TileEvaluator(ReadLog &log, Shared &shared) : log(log), shared(shared) {}

  Expected<StringRef> open(const SourceData &source, ByteRange range);
  bool isWorthKeeping(const Operation &operation, ByteRange range);
  Expected<StringRef> kept(const Data &data);

  Shared &shared;
  /// A buffer for each `borrow` that is under way.
  std::vector<SmallVector<char, 0>> buffers;
};

/// The size of tile in which `data` is best computed.
uint64_t tileBytesOf(const Data &data);

/// The data that holds the bytes of `data` as they are, and the byte at which they start there.
std::pair<const Data *, uint64_t> originOf(const Data &data);

/// Fails unless `crc` is the one that the source should have, if any.
Error confirmCrc(const SourceData &source, uint32_t crc, ReadLog &log);

} // namespace ckpt
