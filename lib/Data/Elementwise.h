// The elementwise operators, such as `add`, `sqrt` and `where`.
#pragma once

#include "Data/Operation.h"

namespace ckpt {

enum class Elementwise : uint8_t {
  Add,
  Subtract,
  Multiply,
  Remainder,
  Minimum,
  Maximum,
  Negate,
  Absolute,
  // These give bool.
  Less,
  LessOrEqual,
  Equal,
  // These take only floats.
  Divide,
  Power,
  SquareRoot,
  Exp,
  Log,
  Floor,
  Round,
  // These take only integers.
  BitAnd,
  BitOr,
  BitXor,
  ShiftLeft,
  ShiftRight,
  /// Its first input is bool, and chooses between the others.
  Where,
};

constexpr bool isComparison(Elementwise function) {
  return function >= Elementwise::Less && function <= Elementwise::Equal;
}
constexpr bool needsFloats(Elementwise function) {
  return function >= Elementwise::Divide && function <= Elementwise::Round;
}
constexpr bool needsIntegers(Elementwise function) {
  return function >= Elementwise::BitAnd && function <= Elementwise::ShiftRight;
}
constexpr size_t arityOf(Elementwise function) {
  using enum Elementwise;
  bool isUnary =
      function == Negate || function == Absolute || (function >= SquareRoot && function <= Round);
  return isUnary ? 1 : function == Where ? 3 : 2;
}

/// Whether `type` is a working type, one in which arithmetic is done: float32, float64 or int64.
bool isWorkingType(const DType &type);

/// Every input has the shape of the result; to broadcast one, use a view with strides of zero. All
/// inputs have the same working type, except for the condition of `where`.
class ElementwiseData final : public Operation {
public:
  /// In the order of `Elementwise`.
  static ArrayRef<Operator> definitions();
  static bool classof(const Data *data);

  ElementwiseData(Elementwise function, ArrayRef<const Data *> operands);

  const Operator &kind() const override { return definitions()[static_cast<size_t>(function)]; }
  ArrayRef<const Data *> inputs() const override { return operands; }
  Error compute(TileEvaluator &evaluator, uint64_t offset,
                MutableArrayRef<char> tile) const override;
  void trace(ByteRange range, Need need) const override;

  Elementwise function;
  ArrayRef<const Data *> operands;
};

} // namespace ckpt
