// The operators `sum`, `sum_of_squares`, `amin` and `amax`, over the middle one of three axes.
#pragma once

#include "Data/Operation.h"

#include <array>

namespace ckpt {

enum class Reduction : uint8_t { Sum, SumOfSquares, Minimum, Maximum };

/// The input has a working type (see isWorkingType). The result is int64 if the input is, and
/// otherwise float64.
class ReductionData final : public Operation {
public:
  /// In the order of `Reduction`.
  static ArrayRef<Operator> definitions();
  static bool classof(const Data *data);

  ReductionData(Reduction function, const Operation *input);

  const Operator &kind() const override { return definitions()[static_cast<size_t>(function)]; }
  ArrayRef<const Data *> inputs() const override { return input; }
  Error compute(TileEvaluator &evaluator, uint64_t offset,
                MutableArrayRef<char> tile) const override;
  void trace(ByteRange range, Need need) const override;
  uint64_t effort() const override { return length; }

  Reduction function;
  const Data *input;
  /// The sizes of the reduced axis and of the axis after it.
  uint64_t length, inner;

private:
  std::array<int64_t, 2> extents;
};

} // namespace ckpt
