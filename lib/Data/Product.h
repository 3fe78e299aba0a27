// The operator `matmul`: the product of two matrices.
#pragma once

#include "Data/Operation.h"

#include <array>

namespace ckpt {

class ProductData final : public OperationOf<ProductData> {
public:
  static const Operator definition;

  /// Both inputs are float32 or both are float64, and their shared dimension is not empty.
  ProductData(const Operation *left, const Operation *right);

  ArrayRef<const Data *> inputs() const override { return operands; }
  Error compute(TileEvaluator &evaluator, uint64_t offset,
                MutableArrayRef<char> tile) const override;
  void trace(ByteRange range, Need need) const override;
  /// One step of the processor multiplies and adds about 16 numbers.
  uint64_t effort() const override { return 1 + length() / 16; }

  const Operation &left() const { return *cast<Operation>(operands[0]); }
  const Operation &right() const { return *cast<Operation>(operands[1]); }
  uint64_t length() const { return left().shape[1]; }

private:
  Error computeBox(TileEvaluator &evaluator, uint64_t row, uint64_t rows, uint64_t column,
                   uint64_t columns, char *output) const;

  std::array<const Data *, 2> operands;
  std::array<int64_t, 2> extents;
};

} // namespace ckpt
