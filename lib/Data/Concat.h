// The operator `concat`: the elements of several inputs of one type, one input after the other.
// With `rows` = n, each input is cut into n equal rows. The result has the first row of every
// input, then the second row of every input, and so on. This concatenates along any axis.
#pragma once

#include "Data/Operation.h"

namespace ckpt {

class ConcatData final : public OperationOf<ConcatData> {
public:
  static const Operator definition;

  /// `shape` has as many elements as the parts together.
  ConcatData(ArrayRef<const Data *> parts, ArrayRef<int64_t> shape, int64_t rows = 1);

  ArrayRef<const Data *> inputs() const override { return parts; }
  SmallVector<Attribute, 2> attributes() const override;
  Error compute(TileEvaluator &evaluator, uint64_t offset,
                MutableArrayRef<char> tile) const override;
  void trace(ByteRange range, Need need) const override;

  ArrayRef<const Data *> parts;
  int64_t rows;
};

} // namespace ckpt
