// The functions that compute with tensors, and with numbers too where Python's do.
#include "IR/Paths.h"
#include "Rules/Functions/FunctionFamilies.h"
#include "Rules/Functions/Operators.h"
#include "Rules/Functions/TensorArithmetic.h"
#include "Rules/Functions/TensorEdits.h"
#include "Support/Errors.h"

#include <cmath>

namespace ckpt {
namespace {

using namespace types;
using enum Elementwise;

bool isNumber(Value *value) { return typeOf(value) & number; }

template <Elementwise Function>
Result each(Call call) {
  return combine(call.graph, Function, call.arguments);
}

Result absolute(Call call) {
  Value *value = call.arguments[0];
  if (!isNumber(value))
    return each<Absolute>(call);
  return realOf(value) < 0 ? negate(call.graph, value) : value;
}

Result squareRoot(Call call) {
  if (!isNumber(call.arguments[0]))
    return each<SquareRoot>(call);
  if (realOf(call.arguments[0]) < 0)
    return fail("{0} is negative", describe(call.arguments[0]));
  return call.graph.real(std::sqrt(realOf(call.arguments[0])));
}

/// The arguments are a tensor, perhaps its axes, and perhaps whether they are kept. `finish` gets
/// the result in full width, and how many elements went into each of its own.
Result reduce(Call call, Reduction function,
              function_ref<Expected<Tensor *>(Tensor *, uint64_t count)> finish = nullptr) {
  Tensor &input = *TRY(call.tensor(0));
  SmallVector<bool> isReduced(input.shape.size(), call.arguments.size() < 2);
  for (int64_t axis : call.arguments.size() < 2 ? SmallVector<int64_t>() : TRY(call.integers(1)))
    if (std::exchange(isReduced[TRY(axisOf(input, axis))], true))
      return fail("the axis {0} is given twice", axis);
  Tensor *wide = TRY(reduceTensor(call.graph, input, function, isReduced));
  if (finish)
    wide = TRY(finish(wide, input.elementCount() / wide->elementCount()));
  SmallVector<int64_t> shape;
  for (auto [extent, goes] : llvm::zip(wide->shape, isReduced))
    if (!goes || (call.arguments.size() > 2 && isTrue(call.arguments[2])))
      shape.push_back(extent);
  const DType &working = workingTypeOf(call.arguments[0], /*needsFloat=*/bool(finish));
  return reshapeTo(call.graph, *TRY(castTensor(call.graph, *wide, working)), shape);
}

Result mean(Call call) {
  return reduce(call, Reduction::Sum, [&](Tensor *total, uint64_t count) {
    return combine(call.graph, Divide, {total, call.graph.real(static_cast<double>(count))});
  });
}

Result norm(Call call) {
  return reduce(call, Reduction::SumOfSquares,
                [&](Value *squares, uint64_t) { return combine(call.graph, SquareRoot, squares); });
}

/// In pairs, so that the expression stays shallow however many there are.
Result addTensors(Graph &graph, ArrayRef<Value *> terms) {
  if (terms.size() == 1)
    return terms[0];
  Value *left = TRY(addTensors(graph, terms.take_front(terms.size() / 2)));
  return applyOperator(graph, "+", left,
                       TRY(addTensors(graph, terms.drop_front(terms.size() / 2))));
}

Result sum(Call call) {
  if (typeOf(call.arguments[0]) & tensor)
    return reduce(call, Reduction::Sum);
  if (call.arguments.size() > 1)
    return fail("only a tensor has axes");
  SmallVector<Value *> terms = iterate(call.arguments[0]);
  if (terms.size() > 1 && llvm::all_of(terms, tensorOf))
    return addTensors(call.graph, terms);
  Value *total = call.graph.integer(0);
  for (Value *term : terms)
    total = TRY(applyOperator(call.graph, "+", total, term));
  return total;
}

Result lookup(Call call) {
  Tensor &table = *TRY(call.tensor(0));
  return lookUp(call.graph, table, *TRY(call.tensor(1)));
}

constexpr TypeSet operand = tensor | number, axes = integer | sequence;
constexpr auto computes = Function::Use::Computes;

// clang-format off
constexpr Function functions[] = {
    {"abs", 1, 1, {operand}, operand, absolute, computes},
    {"sqrt", 1, 1, {operand}, real | tensor, squareRoot, computes},
    {"exp", 1, 1, {tensor}, tensor, each<Exp>, computes},
    {"log", 1, 1, {tensor}, tensor, each<Log>, computes},
    {"floor", 1, 1, {tensor}, tensor, each<Floor>, computes},
    {"round", 1, 1, {tensor}, tensor, each<Round>, computes},
    {"pow", 2, 2, {operand, operand}, tensor, each<Power>, computes},
    {"minimum", 2, 2, {operand, operand}, tensor, each<Minimum>, computes},
    {"maximum", 2, 2, {operand, operand}, tensor, each<Maximum>, computes},
    {"eq", 2, 2, {operand, operand}, tensor, each<Equal>, computes},
    {"where", 3, 3, {tensor, operand, operand}, tensor, each<Where>, computes},
    {"bitwise_and", 2, 2, {operand, operand}, tensor, each<BitAnd>, computes},
    {"bitwise_or", 2, 2, {operand, operand}, tensor, each<BitOr>, computes},
    {"bitwise_xor", 2, 2, {operand, operand}, tensor, each<BitXor>, computes},
    {"bitwise_left_shift", 2, 2, {operand, operand}, tensor, each<ShiftLeft>, computes},
    {"bitwise_right_shift", 2, 2, {operand, operand}, tensor, each<ShiftRight>, computes},
    {"sum", 1, 3, {iterable | tensor, axes, boolean}, operand, sum, computes},
    {"mean", 1, 3, {tensor, axes, boolean}, tensor, mean, computes},
    {"norm", 1, 3, {tensor, axes, boolean}, tensor, norm, computes},
    {"amin", 1, 3, {tensor, axes, boolean}, tensor, [](Call c) { return reduce(c, Reduction::Minimum); }, computes},
    {"amax", 1, 3, {tensor, axes, boolean}, tensor, [](Call c) { return reduce(c, Reduction::Maximum); }, computes},
    {"lookup", 2, 2, {tensor, tensor}, tensor, lookup, Function::Use::Moves},
};
// clang-format on

} // namespace

ArrayRef<Function> arithmeticFunctions() { return functions; }

} // namespace ckpt
