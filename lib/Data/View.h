// The operator `view`: bytes read as strided elements. Any slice, permutation or repetition is one.
#pragma once

#include "Data/Operation.h"

namespace ckpt {

class ViewData final : public OperationOf<ViewData> {
public:
  static const Operator definition;

  /// Empty `strides` mean row-major order. The view must lie within its input.
  ViewData(const Data *input, const DType &dtype, int64_t offset, ArrayRef<int64_t> shape,
           ArrayRef<int64_t> strides = {});

  ArrayRef<const Data *> inputs() const override { return input; }
  SmallVector<Attribute, 2> attributes() const override;
  Error compute(TileEvaluator &evaluator, uint64_t offset,
                MutableArrayRef<char> tile) const override;
  void trace(ByteRange range, Need need) const override;
  std::optional<uint64_t> runStart() const override;
  bool leavesOut() const override;

  const Data *input;
  int64_t offset; ///< In elements, as the strides are.
  /// Empty if the view is contiguous and in row-major order.
  ArrayRef<int64_t> strides;
};

} // namespace ckpt
