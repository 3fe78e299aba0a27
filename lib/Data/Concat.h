// The operator `concat`: the elements of several inputs of one type, one input after the other.
#pragma once

#include "Data/Operation.h"

namespace ckpt {

class ConcatData final : public OperationOf<ConcatData> {
public:
  static const Operator definition;

  /// `shape` has as many elements as the parts together.
  ConcatData(ArrayRef<const Data *> parts, ArrayRef<int64_t> shape)
      : OperationOf(*parts[0]->dtype, shape, parts), parts(parts) {}

  ArrayRef<const Data *> inputs() const override { return parts; }
  Error compute(TileEvaluator &evaluator, uint64_t offset,
                MutableArrayRef<char> tile) const override;
  void trace(ByteRange range, Need need) const override;

  ArrayRef<const Data *> parts;
};

} // namespace ckpt
