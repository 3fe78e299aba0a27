// The operators that a simulation computes itself.
#include "Translate/Simulation.h"

#include "llvm/Support/CheckedArithmetic.h"
#include "llvm/Support/MathExtras.h"

#include <cmath>

namespace ckpt::translate {
namespace {

using namespace syntax;
using E = Expr::Kind;

constexpr int64_t longestList = 1 << 10;

bool isNumber(const Expr &expr) { return expr.is(E::Int) || expr.is(E::Float); }
bool isSequence(const Expr &expr) { return expr.is(E::List) || expr.is(E::Tuple); }
double numberOf(const Expr &expr) {
  return expr.is(E::Float) ? expr.real : static_cast<double>(expr.integer);
}

ExprRef onIntegers(StringRef name, int64_t a, int64_t b) {
  std::optional<int64_t> result;
  if (name == "add")
    result = llvm::checkedAdd(a, b);
  else if (name == "sub")
    result = llvm::checkedSub(a, b);
  else if (name == "mul")
    result = llvm::checkedMul(a, b);
  else if (name == "floordiv" && b > 0)
    result = llvm::divideFloorSigned(a, b);
  else if (name == "remainder" && b > 0)
    result = llvm::mod(a, b);
  else if (name == "max" || name == "min")
    result = (name == "max") == (a > b) ? a : b;
  return result ? integer(*result) : nullptr;
}

ExprRef onNumbers(StringRef name, const Expr &left, const Expr &right) {
  bool areWhole = left.is(E::Int) && right.is(E::Int);
  std::partial_ordering order =
      areWhole ? left.integer <=> right.integer : numberOf(left) <=> numberOf(right);
  if (name == "lt" || name == "le")
    return boolean(name == "lt" ? order < 0 : order <= 0);
  if (name == "gt" || name == "ge")
    return boolean(name == "gt" ? order > 0 : order >= 0);
  return areWhole ? onIntegers(name, left.integer, right.integer) : nullptr;
}

ExprRef onRange(StringRef name, int64_t a, int64_t b, int64_t step) {
  if (name == "__derive_index")
    return integer(b + a * step);
  return name == "__range_length" && step > 0
             ? integer(std::max<int64_t>(0, (b - a + step - 1) / step))
             : nullptr;
}

ExprRef onSequence(StringRef name, const Exprs &arguments) {
  const Exprs &parts = arguments[0]->parts;
  int64_t size = std::ssize(parts);
  if (name == "len")
    return integer(size);
  if (name == "list")
    return make(E::List, "", parts);
  if (arguments.size() < 2)
    return nullptr;
  const Expr &other = *arguments[1];
  if (name == "__getitem__" && other.is(E::Int) && other.integer >= -size && other.integer < size)
    return parts[(other.integer + size) % size];
  if (name == "__contains__" && arguments[0]->isLiteral() && other.isLiteral())
    return boolean(llvm::any_of(parts, [&](auto &part) { return areEqualLiterals(*part, other); }));
  Exprs made;
  if (name == "add" && isSequence(other) && size < longestList) {
    llvm::append_range(made, llvm::concat<const ExprRef>(parts, other.parts));
  } else if (name == "mul" && other.is(E::Int) && other.integer < longestList / (size + 1)) {
    for (int64_t round = 0; round < other.integer; ++round)
      llvm::append_range(made, parts);
  } else if (name == "slice" && arguments.size() == 4 && areSame(*arguments[3], *integer(1)) &&
             other.isLiteral() && arguments[2]->isLiteral()) {
    auto bound = [&](const Expr &given, int64_t otherwise) {
      return given.is(E::None)
                 ? otherwise
                 : std::clamp<int64_t>(given.integer + (given.integer < 0) * size, 0, size);
    };
    for (int64_t at = bound(other, 0); at < bound(*arguments[2], size); ++at)
      made.push_back(parts[at]);
  } else {
    return nullptr;
  }
  return make(E::List, "", made);
}

ExprRef formatText(const Exprs &arguments) {
  std::string whole;
  StringRef rest = arguments[0]->text;
  for (const ExprRef &each : llvm::drop_begin(arguments)) {
    if (!each->is(E::Int) && !each->is(E::Text))
      return nullptr;
    whole += rest.split("{}").first.str() +
             (each->is(E::Int) ? std::to_string(each->integer) : each->text);
    rest = rest.split("{}").second;
  }
  return whole.size() < longestList ? text(whole + rest.str()) : nullptr;
}

ExprRef onOne(StringRef name, const ExprRef &value) {
  if (name == "__not__" && value->is(E::Bool))
    return boolean(!value->integer);
  if (name == "neg" && value->is(E::Int))
    return onIntegers("sub", 0, value->integer);
  if (name == "floor" && isNumber(*value) && std::abs(numberOf(*value)) < longestList)
    return integer(static_cast<int64_t>(std::floor(numberOf(*value))));
  if (name == "Float" && isNumber(*value))
    return real(numberOf(*value));
  if ((name == "Int" && value->is(E::Int)) || (name == "Bool" && value->is(E::Bool)) ||
      name.ends_with("_unwrap_optional"))
    return value;
  return nullptr;
}

} // namespace

bool areEqualLiterals(const Expr &left, const Expr &right) {
  if (isNumber(left) && isNumber(right) && left.kind != right.kind)
    return numberOf(left) == numberOf(right);
  if (isSequence(left) && isSequence(right))
    return llvm::equal(left.parts, right.parts,
                       [](auto &a, auto &b) { return areEqualLiterals(*a, *b); });
  return left.is(E::Float) && right.is(E::Float) ? left.real == right.real : areSame(left, right);
}

ExprRef fold(StringRef name, const Exprs &arguments) {
  if (arguments.empty())
    return nullptr;
  const Expr &first = *arguments[0], &last = *arguments.back();
  if (name == "format" && first.is(E::Text))
    return formatText(arguments);
  if (ExprRef value = isSequence(first) ? onSequence(name, arguments) : nullptr)
    return value;
  if (arguments.size() == 3 && llvm::all_of(arguments, [](auto &each) {
        return each->is(E::Int) && std::abs(numberOf(*each)) < longestList;
      }))
    return onRange(name, first.integer, arguments[1]->integer, last.integer);
  if (arguments.size() != 2)
    return arguments.size() == 1 ? onOne(name, arguments[0]) : nullptr;
  if ((name == "__is__" || name == "__isnot__") && last.is(E::None)) {
    bool mayBeNone = first.is(E::Global) || first.hasType(Type::Kind::Union) ||
                     first.hasType(Type::Kind::Any) || first.hasType(Type::Kind::Unknown);
    return mayBeNone && !first.isLiteral() ? nullptr
                                           : boolean(first.is(E::None) == (name == "__is__"));
  }
  if (!first.isLiteral() || !last.isLiteral())
    return nullptr;
  if (name == "eq" || name == "ne")
    return boolean(areEqualLiterals(first, last) == (name == "eq"));
  if (first.is(E::Bool) && last.is(E::Bool) && (name == "__and__" || name == "__or__"))
    return boolean(name == "__and__" ? first.integer && last.integer
                                     : first.integer || last.integer);
  if (name == "add" && first.is(E::Text) && last.is(E::Text) && first.width < longestList)
    return text(first.text + last.text);
  return isNumber(first) && isNumber(last) ? onNumbers(name, first, last) : nullptr;
}

} // namespace ckpt::translate
