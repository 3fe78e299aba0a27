#include "IR/ArrayView.h"

#include "IR/Views.h"

namespace ckpt {

using ElementType = ArrayView::ElementType;

const DType *ElementType::dtype() const {
  StringRef family = kind == 'f'   ? "float"
                     : kind == 'i' ? "int"
                     : kind == 'u' ? "uint"
                     : kind == 'c' ? "complex"
                                   : "";
  return DType::named(kind == 'b' ? "bool" : family.str() + std::to_string(8 * size));
}

static std::optional<ElementType> elementTypeOf(Value *value) {
  Object *call = asCallOf(value, "numpy", "dtype");
  StringRef code =
      call && !call->arguments().empty() ? textOf(call->arguments()[0]).value_or("") : "";
  ElementType type;
  if (code.empty() || code.drop_front().getAsInteger(10, type.size) || type.size > UINT32_MAX ||
      stateOf(*call).size() < 2)
    return std::nullopt;
  type.kind = code[0];
  type.bigEndian = textOf(stateOf(*call)[1]) == ">";
  return type;
}

std::optional<ArrayView> ArrayView::of(Value *value) {
  if (!classOf(value) || !classOf(value)->isUnder("numpy"))
    return std::nullopt;
  auto &call = *cast<Object>(value);
  StringRef function = call.global()->name;
  ArrayRef<Value *> given = call.arguments(), state = stateOf(call);
  std::optional<ElementType> type;
  std::optional<SmallVector<int64_t>> shape;
  ArrayView array;
  if (function == "scalar" && given.size() == 2) {
    type = elementTypeOf(given[0]);
    shape.emplace();
    array.content = given[1];
  } else if (function == "_reconstruct" && state.size() == 5 && !given.empty() &&
             given[0] == call.graph().global("numpy", "ndarray")) {
    type = elementTypeOf(state[2]);
    shape = integersOf(state[1]);
    array.fortran = equal(state[3], call.graph().boolean(true));
    array.content = state[4];
  } else if (function == "_frombuffer" && given.size() == 4 &&
             (textOf(given[3]) == "C" || textOf(given[3]) == "F")) {
    type = elementTypeOf(given[1]);
    shape = integersOf(given[2]);
    array.fortran = textOf(given[3]) == "F";
    Object *wrapped = asCallOf(given[0], "builtins", "bytearray");
    array.content =
        wrapped && wrapped->arguments().size() == 1 ? wrapped->arguments()[0] : given[0];
  }
  if (!type || !shape || shape->size() > limits::tensorRank ||
      llvm::any_of(*shape, [](int64_t extent) { return extent < 0; }))
    return std::nullopt;
  array.type = *type;
  array.shape = std::move(*shape);
  return array;
}

} // namespace ckpt
