// Records verified CRCs and overflows. Data is immutable, so it cannot record them itself.
#pragma once

#include "Data/Data.h"

#include "llvm/ADT/DenseSet.h"

#include <mutex>

namespace ckpt {

/// Any number of threads may share a log. The data and its bytes must outlive the log.
class ReadLog {
public:
  /// Whether the source has a CRC that is not known to be right.
  bool needsCheck(const SourceData &source) const;
  void noteChecked(const SourceData &source);

  /// Whether an element that the operation has computed so far was beyond the range of its type.
  bool hasOverflowed(const Data &operation) const;
  void noteOverflow(const Data &operation);

  /// Sources up to this size are not recorded, since checking them again is cheaper.
  static constexpr uint64_t forgottenBytes = 512;

private:
  mutable std::mutex mutex;
  /// Keyed by the address, size and CRC of the bytes, so that copies of a SourceData share an
  /// entry.
  llvm::DenseSet<std::tuple<const char *, uint64_t, uint32_t>> checked;
  llvm::DenseSet<const Data *> overflowed;
};

} // namespace ckpt
