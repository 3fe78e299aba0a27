// Computes any tile of an expression, which is a run of its elements, from the tiles of its inputs.
#pragma once

#include "Data/Operation.h"
#include "Data/ReadLog.h"
#include "Support/MappedFile.h"

#include "llvm/ADT/DenseMap.h"
#include "llvm/ADT/MapVector.h"

namespace ckpt {

/// Holds all that changes while data is evaluated, so each thread has one of its own.
class TileEvaluator {
public:
  /// Runs `work`, and then fails if a source that it has read from is damaged.
  static Error run(ReadLog &log, function_ref<Error(TileEvaluator &)> work);

  /// Fills `tile` with the bytes of `data` from `offset` on.
  Error read(const Data &data, uint64_t offset, MutableArrayRef<char> tile);
  /// Shows `use` a bounded range of `data`, without a copy if it lies in a source.
  Error borrow(const Data &data, ByteRange range, function_ref<void(StringRef)> use);

  ReadLog &log;

private:
  /// How far the CRC of a source has been summed. That happens as it is read, and is in the cache.
  struct Sum {
    uint64_t position = 0;
    uint32_t crc = 0;
  };

  explicit TileEvaluator(ReadLog &log) : log(log) {}

  Expected<StringRef> open(const SourceData &source, ByteRange range);
  void sumUpTo(const SourceData &source, Sum &sum, uint64_t end);
  /// All the bytes of `data`, in a temporary file.
  Expected<StringRef> spooled(const Data &data);

  llvm::MapVector<const SourceData *, Sum> sums;
  llvm::DenseMap<const Data *, std::unique_ptr<MappedFile>> files;
  /// How many bytes of each operation have been computed to be borrowed.
  llvm::DenseMap<const Data *, uint64_t> computed;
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
