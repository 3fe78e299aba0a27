// The operator `cast`: real elements, converted to another real type.
#pragma once

#include "Data/Operation.h"

namespace ckpt {

class CastData final : public OperationOf<CastData> {
public:
  static const Operator definition;

  CastData(const Operation *input, const DType &to)
      : OperationOf(to, input->shape, {input}), input(input) {}

  ArrayRef<const Data *> inputs() const override { return input; }
  Error compute(TileEvaluator &evaluator, uint64_t offset,
                MutableArrayRef<char> tile) const override;
  void trace(ByteRange range, Need need) const override;

  const Data *input;
};

} // namespace ckpt
