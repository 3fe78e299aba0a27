#include "Data/ReadLog.h"

namespace ckpt {

bool ReadLog::needsCheck(const SourceData &source) const {
  if (!source.crc || source.size <= forgottenBytes)
    return source.crc.has_value();
  std::scoped_lock lock(mutex);
  return !checked.contains({source.stored.data(), source.size, *source.crc});
}

void ReadLog::noteChecked(const SourceData &source) {
  if (!source.crc || source.size <= forgottenBytes)
    return;
  std::scoped_lock lock(mutex);
  checked.insert({source.stored.data(), source.size, *source.crc});
}

bool ReadLog::hasOverflowed(const Data &operation) const {
  std::scoped_lock lock(mutex);
  return overflowed.contains(&operation);
}

void ReadLog::noteOverflow(const Data &operation) {
  std::scoped_lock lock(mutex);
  overflowed.insert(&operation);
}

} // namespace ckpt
