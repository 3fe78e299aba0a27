// The operator `lookup`: the rows of a table that an index names, as `table[index]` gives them.
#pragma once

#include "Data/Operation.h"

#include <array>

namespace ckpt {

class LookupData final : public OperationOf<LookupData> {
public:
  static const Operator definition;

  /// `index` holds int64. `shape` is the shape of `index`, followed by that of one row of `table`.
  LookupData(const Operation *table, const Operation *index, ArrayRef<int64_t> shape);

  ArrayRef<const Data *> inputs() const override { return operands; }
  Error compute(TileEvaluator &evaluator, uint64_t offset,
                MutableArrayRef<char> tile) const override;
  void trace(ByteRange range, Need need) const override;
  bool leavesOut() const override { return true; }

  const Operation &table() const { return *cast<Operation>(operands[0]); }
  const Operation &index() const { return *cast<Operation>(operands[1]); }
  uint64_t rowBytes() const { return size / (index().size / sizeof(int64_t)); }

private:
  std::array<const Data *, 2> operands;
};

} // namespace ckpt
