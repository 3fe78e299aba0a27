// Remembers what evaluation has found out about data, which cannot hold that itself.
#pragma once

#include "Data/Data.h"

#include "llvm/ADT/DenseSet.h"

#include <mutex>

namespace ckpt {

/// Any number of threads may share one. The data and its bytes must outlive it.
class ReadLog {
public:
  /// Whether the source has a CRC that is not known to be right.
  bool needsCheck(const SourceData &source) const;
  void noteChecked(const SourceData &source);

  /// Whether an element that the operation has computed so far was beyond the range of its type.
  bool hasOverflowed(const Data &operation) const;
  void noteOverflow(const Data &operation);

  /// It takes less to check so few bytes again than to remember them, so that is not done.
  static constexpr uint64_t forgottenBytes = 512;

private:
  mutable std::mutex mutex;
  /// The start of the stored bytes, their size and their CRC, which copies of a source share.
  llvm::DenseSet<std::tuple<const char *, uint64_t, uint32_t>> checked;
  llvm::DenseSet<const Data *> overflowed;
};

} // namespace ckpt
