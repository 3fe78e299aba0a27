// The operators that compute each element from the elements in its place: `add`, `sqrt`, `where`...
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
  // These take floats alone.
  Divide,
  Power,
  SquareRoot,
  Exp,
  Log,
  Floor,
  Round,
  // These take integers alone.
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

/// Arithmetic is done in float32, float64 or int64.
bool isWorkingType(const DType &type);

/// Its inputs have its shape, as a view with strides of zero can give them, and one working type.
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
