// The operator `swap`: big-endian words, made little-endian.
#pragma once

#include "Data/Operation.h"

namespace ckpt {

class SwapData final : public OperationOf<SwapData> {
public:
  static const Operator definition;

  /// The result is a one-dimensional array of unsigned integers of `wordSize` bytes: 2, 4 or 8. The
  /// size of the input must be a multiple of `wordSize`.
  SwapData(const Data *input, int64_t wordSize);

  ArrayRef<const Data *> inputs() const override { return input; }
  SmallVector<Attribute, 2> attributes() const override { return {{"", wordSize}}; }
  Error compute(TileEvaluator &evaluator, uint64_t offset,
                MutableArrayRef<char> tile) const override;
  void trace(ByteRange range, Need need) const override { need(*input, range); }

  const Data *input;
  int64_t wordSize;

private:
  int64_t count;
};

} // namespace ckpt
