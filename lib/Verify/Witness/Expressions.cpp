#include "Verify/Witness/Expressions.h"

#include "IR/Paths.h"
#include "IR/Views.h"
#include "Verify/Witness/Formulas.h"

#include "llvm/ADT/Sequence.h"
#include "llvm/ADT/StringSwitch.h"

namespace ckpt {
namespace {

const DType &widened(const DType &type) {
  bool stays = type.category == DType::Category::Bool || type.size >= 8 || !type.isReal();
  return *(stays ? &type : DType::named(type.isFloat() ? "f32" : "i64"));
}

const DType &typeOfBits(const DType &type) {
  return type.isReal() || type.size > 8 ? type : *DType::named("i" + std::to_string(8 * type.size));
}

Shape integersIn(Value *value) {
  return intOf(value) ? Shape{*intOf(value)}
                      : Shape(integersOf(value).value_or(SmallVector<int64_t>()));
}

Argument scalarOf(Value *number) {
  if (auto *real = dyn_cast<Float>(number))
    return real->value;
  return isa<Bool>(number) ? int64_t{cast<Bool>(number)->value} : intOf(number).value_or(0);
}

StringRef overloadOf(StringRef name) {
  return llvm::StringSwitch<StringRef>(name)
      .Case("+", "add.Tensor")
      .Case("-", "sub.Tensor")
      .Case("*", "mul.Tensor")
      .Case("/", "div.Tensor")
      .Case("%", "remainder.Tensor")
      .Case("@", "matmul")
      .Case("<", "lt.Tensor")
      .Case("<=", "le.Tensor")
      .Case(">", "gt.Tensor")
      .Case(">=", "ge.Tensor")
      .Case("eq", "eq.Tensor")
      .Case("pow", "pow.Tensor_Tensor")
      .Case("bitwise_and", "bitwise_and.Tensor")
      .Case("bitwise_or", "bitwise_or.Tensor")
      .Case("bitwise_xor", "bitwise_xor.Tensor")
      .Case("bitwise_left_shift", "bitwise_left_shift.Tensor")
      .Case("bitwise_right_shift", "bitwise_right_shift.Tensor")
      .Default(name);
}

} // namespace

Array ExpressionWitness::rounded(const Array &array, const DType &type) {
  return array("to.dtype", type)("to.dtype", widened(type));
}

Array ExpressionWitness::load(const Tensor &tensor) {
  const DType &type = typeOfBits(*tensor.dtype);
  Array elements = tensor.elementCount() == 0
                       ? engine.zeros({0})
                       : reinterpret(loader.bytes(tensor, 0, tensor.elementCount()), type);
  return elements("to.dtype", widened(type))("reshape", Shape(tensor.shape));
}

Array ExpressionWitness::valueOf(Value *value) {
  Tensor *tensor = tensorOf(value);
  if (!tensor)
    return engine.call("scalar_tensor",
                       {scalarOf(value), *DType::named(isa<Float>(value) ? "f64" : "i64")})(
        "place");
  if (Array found = known.lookup(tensor))
    return found;
  const auto *made = transcript.calls.find(tensor);
  Array result = made == transcript.calls.end() ? load(*tensor) : call(made->second, tensor);
  return known[tensor] = result;
}

Array ExpressionWitness::promoted(Value *operand, ArrayRef<Value *> all, bool needsFloat) {
  unsigned floatSize = needsFloat ? 4 : 0;
  for (Value *each : all)
    if (Tensor *tensor = tensorOf(each); tensor ? tensor->dtype->isFloat() : isa<Float>(each))
      floatSize = std::max({floatSize, 4U, tensor ? tensor->dtype->size : 0});
  return valueOf(operand)("to.dtype", *DType::named(floatSize == 8 ? "f64"
                                                    : floatSize    ? "f32"
                                                                   : "i64"));
}

Array ExpressionWitness::operate(StringRef op, const Array &left, const Array &right) {
  return left(overloadOf(op), right);
}

Array ExpressionWitness::call(const Transcript::Call &call, Value *result) {
  StringRef name = call.name;
  ArrayRef<Value *> given = call.arguments;
  if (name == "cast" || name == "reinterpret") {
    StringRef spelled = textOf(given[1]).value_or("");
    const DType *named = DType::named(spelled);
    const DType &type = named ? *named : *cast<Tensor>(result)->dtype;
    if (name == "cast")
      return rounded(valueOf(given[0]), type);
    Array bits = valueOf(given[0])("to.dtype", typeOfBits(*tensorOf(given[0])->dtype));
    return bits("clone", /*contiguous*/ 0)("view.dtype", type)("to.dtype", widened(type));
  }
  if (auto terms = name == "sum" ? elementsOf(given[0]) : std::nullopt) {
    Array total = promoted(terms->front(), *terms);
    for (Value *term : llvm::drop_begin(*terms))
      total = total + promoted(term, *terms);
    return total;
  }
  if (llvm::is_contained({"sum", "mean", "norm", "amin", "amax"}, name))
    return reduce(name, given);
  if (name == "where")
    return valueOf(given[0])("where.self", promoted(given[1], given.drop_front()),
                             promoted(given[2], given.drop_front()));
  if (Array moved = move(name, given))
    return moved;
  bool needsFloat =
      llvm::is_contained({"/", "@", "pow", "sqrt", "exp", "log", "floor", "round"}, name);
  Array first = promoted(given[0], given, needsFloat);
  return given.size() == 1 ? first(name == "-" ? "neg" : name)
                           : operate(name, first, promoted(given[1], given, needsFloat));
}

/// ATen takes an empty list of axes for all of them, so one more axis is always reduced.
Array ExpressionWitness::reduce(StringRef name, ArrayRef<Value *> given) {
  const Tensor &input = *tensorOf(given[0]);
  int64_t rank = std::ssize(input.shape);
  Shape axes = given.size() > 1 ? integersIn(given[1]) : llvm::to_vector<4>(llvm::seq(rank));
  for (int64_t &axis : axes)
    axis += axis < 0 ? rank : 0;
  axes.push_back(rank);
  bool keeps = given.size() > 2 && cast<Bool>(given[2])->value;
  bool isFloat = input.dtype->isFloat() || name == "mean" || name == "norm";
  Array wide = promoted(given[0], given[0], name == "norm")(
      "to.dtype", isFloat ? wideType() : *DType::named("i64"))("unsqueeze", rank);
  Array result = name == "norm" ? wide("linalg_vector_norm", 2, axes, keeps)
                                : wide(name == "sum"    ? "sum.dim_IntList"
                                       : name == "mean" ? "mean.dim"
                                                        : name,
                                       axes, keeps);
  if (isFloat && !(input.dtype->isFloat() && input.dtype->size == 8))
    result = result("to.dtype", *DType::named("f32"));
  return keeps ? result("squeeze.dim", rank) : result;
}

/// Null for any other function.
Array ExpressionWitness::move(StringRef name, ArrayRef<Value *> given) {
  auto number = [&](size_t index) { return cast<Int>(given[index])->value; };
  if (name == "concat" || name == "stack") {
    Arrays parts;
    for (Value *part : elementsOf(given[0]).value_or(SmallVector<Value *>()))
      parts.push_back(valueOf(part));
    return engine.call(name == "stack" ? name : "cat", {parts, number(1)});
  }
  if (name == "reshape" || name == "repeat")
    return valueOf(given[0])(name, integersIn(given[1]));
  if (name == "transpose")
    return valueOf(given[0])("transpose.int", number(1), number(2));
  if (name == "narrow")
    return valueOf(given[0])(name, number(1), number(2), number(3));
  if (name == "repeat_interleave")
    return valueOf(given[0])("repeat_interleave.self_int", number(1), number(2));
  if (name == "pad")
    return rounded(valueOf(given[0])("constant_pad_nd", integersIn(given[1]),
                                     given.size() > 2 ? scalarOf(given[2]) : Argument(0)),
                   typeOfBits(*tensorOf(given[0])->dtype));
  if (name == "lookup") {
    Array table = valueOf(given[0]), index = valueOf(given[1])("to.dtype", *DType::named("i64"));
    Shape shape = index.shape(), rows(tensorOf(given[0])->shape);
    shape.append(rows.begin() + 1, rows.end());
    return table("index_select", 0, index("reshape", Shape{-1})("clamp", 0, rows[0] - 1))("reshape",
                                                                                          shape);
  }
  if (name != "rearrange")
    return {};
  AxisSizes sizes;
  for (Table stated = Table::of(given.size() > 2 ? given[2] : nullptr);
       Entry entry : stated.entries())
    sizes[Step{.key = entry.key}.str()] = intOf(entry.value).value_or(0);
  auto [from, to] = cast<String>(given[1])->value.split("->");
  return rearranged(valueOf(given[0]), from, to, sizes);
}

} // namespace ckpt
