#include "Rules/Functions/Operators.h"

#include "IR/Admit.h"
#include "IR/Paths.h"
#include "IR/Views.h"
#include "Rules/Functions/TensorArithmetic.h"
#include "Support/Errors.h"
#include "Support/Limits.h"
#include "Support/Text.h"

#include <cmath>

namespace ckpt {
namespace {

using Result = Expected<Value *>;

bool isComparison(StringRef op) { return op[0] == '<' || op[0] == '>'; }

int64_t wholeOf(Value *number) { return intOf(number).value_or(isTrue(number)); }

template <typename T>
bool compare(StringRef op, T left, T right) {
  return (op[0] == '<' ? left < right : left > right) || (op.size() == 2 && left == right);
}

Result integerArithmetic(Graph &graph, char op, __int128 left, __int128 right) {
  __int128 result = op == '+' ? left + right : op == '-' ? left - right : left * right;
  if (op == '/' || op == '%') {
    __int128 quotient = left / right - (left % right != 0 && (left < 0) != (right < 0));
    result = op == '/' ? quotient : left - quotient * right;
  }
  if (result < INT64_MIN || result > INT64_MAX)
    return fail("the result does not fit in 64 bits");
  return graph.integer(static_cast<int64_t>(result));
}

Result arithmetic(Graph &graph, StringRef op, Value *left, Value *right) {
  double a = realOf(left), b = realOf(right);
  if ((op == "/" || op == "%") && b == 0)
    return fail("division by zero");
  if (!isa<Float>(left) && !isa<Float>(right))
    return isComparison(op) ? graph.boolean(compare(op, wholeOf(left), wholeOf(right)))
                            : integerArithmetic(graph, op[0], wholeOf(left), wholeOf(right));
  if (isComparison(op))
    return graph.boolean(compare(op, a, b));
  return graph.real(op == "+"   ? a + b
                    : op == "-" ? a - b
                    : op == "*" ? a * b
                    : op == "/" ? a / b
                                : a - b * std::floor(a / b));
}

Result operateOnTensors(Graph &graph, StringRef op, Value *left, Value *right) {
  using enum Elementwise;
  if (op == "@")
    return multiplyTensors(graph, left, right);
  if (op[0] == '>')
    std::swap(left, right);
  if ((op == "/" || op == "%") && (typeOf(right) & types::number) && realOf(right) == 0)
    return fail("division by zero");
  return combine(graph,
                 isComparison(op) ? (op.size() == 1 ? Less : LessOrEqual)
                 : op == "+"      ? Add
                 : op == "-"      ? Subtract
                 : op == "*"      ? Multiply
                 : op == "/"      ? Divide
                                  : Remainder,
                 {left, right});
}

Value *sequenceLike(Graph &graph, Value *model, ArrayRef<Value *> elements) {
  return isa<Tuple>(model) ? static_cast<Value *>(graph.tuple(elements)) : graph.list(elements);
}

/// Joins `first` and `second`, `times` over.
Result join(Graph &graph, Value *first, Value *second, int64_t times) {
  auto repeated = [&]<typename Unit>(const Unit &unit) -> Expected<Unit> {
    uint64_t count = unit.empty() ? 0 : std::max<int64_t>(times, 0);
    TRY(admitElements(graph, llvm::SaturatingMultiply<uint64_t>(unit.size(), count),
                      isa<String>(first)));
    Unit whole;
    while (count-- > 0)
      whole.append(unit);
    return whole;
  };
  if (auto text = textOf(first))
    return graph.text(TRY(repeated((*text + textOf(second).value_or("")).str())));
  SmallVector<Value *> elements = iterate(first);
  if (second)
    elements.append(iterate(second));
  return sequenceLike(graph, first, TRY(repeated(elements)));
}

} // namespace

bool isTrue(Value *value) {
  if (auto *boolean = dyn_cast<Bool>(value))
    return boolean->value;
  if (isa<Int, Float>(value))
    return realOf(value) != 0;
  if (auto *string = dyn_cast<String>(value))
    return !string->value.empty();
  if (isa<Tuple, List, Set>(value))
    return !cast<Node>(value)->operands.empty() || !cast<Node>(value)->isEmpty();
  Table table = Table::of(value);
  return table ? table.node()->startsWithItem() || !table.entries().empty() : !isa<None>(value);
}

double realOf(Value *number) {
  if (auto *boolean = dyn_cast<Bool>(number))
    return boolean->value;
  return isa<Int>(number) ? static_cast<double>(cast<Int>(number)->value)
                          : cast<Float>(number)->value;
}

SmallVector<Value *> iterate(Value *iterable) {
  auto &node = *cast<Node>(iterable);
  return isa<Tuple>(node) ? SmallVector<Value *>(node.operands) : node.members();
}

SmallVector<size_t> characterOffsets(StringRef text) {
  SmallVector<size_t> offsets;
  for (size_t at = 0; at <= text.size(); ++at)
    if (at == text.size() || (text[at] & 0xc0) != 0x80)
      offsets.push_back(at);
  return offsets;
}

TypeSet resultTypes(StringRef op, TypeSet left, TypeSet right) {
  using namespace types;
  bool numbers = (left & number) && (right & number);
  if (op == "==" || op == "!=")
    return boolean;
  if (op == "in")
    return (right & iterable) || (left & right & text) ? boolean : 0;
  if (op == "@")
    return left & right & tensor;
  TypeSet result =
      (left & (number | tensor)) && (right & (number | tensor)) ? (left | right) & tensor : 0;
  if (isComparison(op))
    return result | (numbers || (left & right & text) ? boolean : 0);
  result |= numbers ? integer | ((left | right) & real) : 0;
  if (op == "+")
    result |= left & right & (text | sequence);
  if (op == "*")
    result |= ((right & integer) ? left & (text | sequence) : 0) |
              ((left & integer) ? right & (text | sequence) : 0);
  return result;
}

Result applyOperator(Graph &graph, StringRef op, Value *left, Value *right) {
  if (op == "==" || op == "!=")
    return graph.boolean(equal(left, right) == (op == "=="));
  TypeSet leftType = typeOf(left), rightType = typeOf(right);
  if (!resultTypes(op, leftType, rightType))
    return fail("{0} does not apply to {1} and {2}", op, describe(left), describe(right));
  auto characters = [](Value *text) { return cast<String>(text)->value; };
  if (op == "in")
    return graph.boolean(rightType == types::text ? characters(right).contains(characters(left))
                                                  : llvm::any_of(iterate(right), [&](Value *item) {
                                                      return equal(left, item);
                                                    }));
  if ((leftType | rightType) & types::tensor)
    return operateOnTensors(graph, op, left, right);
  if ((leftType & types::number) && (rightType & types::number))
    return arithmetic(graph, op, left, right);
  if (isComparison(op))
    return graph.boolean(compare(op, characters(left), characters(right)));
  if (op == "+")
    return join(graph, left, right, 1);
  return isa<Int>(left) ? join(graph, right, nullptr, wholeOf(left))
                        : join(graph, left, nullptr, wholeOf(right));
}

Result negate(Graph &graph, Value *value) {
  if (typeOf(value) & types::tensor)
    return combine(graph, Elementwise::Negate, value);
  return isa<Float>(value) ? graph.real(-realOf(value))
                           : applyOperator(graph, "-", graph.integer(0), value);
}

std::pair<int64_t, int64_t> sliceBounds(int64_t size, std::optional<int64_t> low,
                                        std::optional<int64_t> high) {
  auto clamp = [&](int64_t bound) {
    return std::clamp<int64_t>(bound < 0 ? bound + size : bound, 0, size);
  };
  int64_t first = clamp(low.value_or(0));
  return {first, std::max(first, clamp(high.value_or(size)))};
}

Result slice(Graph &graph, Value *whole, std::optional<int64_t> low, std::optional<int64_t> high) {
  if (auto text = textOf(whole)) {
    SmallVector<size_t> offsets = characterOffsets(*text);
    auto [first, end] = sliceBounds(std::ssize(offsets) - 1, low, high);
    return graph.text(text->slice(offsets[first], offsets[end]));
  }
  auto elements = elementsOf(whole);
  if (!elements)
    return fail("{0} cannot be sliced", describe(whole));
  auto [first, end] = sliceBounds(std::ssize(*elements), low, high);
  return sequenceLike(graph, whole, ArrayRef(*elements).slice(first, end - first));
}

Error admitElements(Graph &graph, uint64_t count, bool packed) {
  if (count > limits::listLength)
    return fail("the result would have {0} elements; the limit is {1}", count, limits::listLength);
  return graph.budget.spend(packed ? count / 2 : 2 * count, "the elements that are computed");
}

Expected<Global *> globalNamed(Graph &graph, StringRef fullName) {
  auto [module, name] = fullName.rsplit('.');
  if (module.empty() || name.empty())
    return fail("{0} is not a full name, such as package.Class", quote(fullName));
  TRY(admitGlobal(graph, module, name));
  return graph.global(module, name);
}

} // namespace ckpt
