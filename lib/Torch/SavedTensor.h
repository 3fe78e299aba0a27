// The operator `saved`: the elements of the one tensor in what `torch.save` has written.
#pragma once

#include "Data/Deferred.h"

namespace ckpt {

class SavedTensorData final : public DeferredData {
public:
  static const Operator definition;

  SavedTensorData(const SourceData *source, const DType &dtype, ArrayRef<int64_t> shape, bool zstd)
      : DeferredData(source, dtype, shape), zstd(zstd) {}

  const Operator &kind() const override { return definition; }
  SmallVector<Attribute, 2> attributes() const override;
  Expected<std::shared_ptr<const Data>> expand() const override;

  /// Whether the save is compressed as a whole.
  bool zstd;
};

} // namespace ckpt
