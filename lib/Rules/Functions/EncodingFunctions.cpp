// The functions that see through how a pickle spells bytes, instances, arrays and tensors.
#include "IR/Paths.h"
#include "IR/Views.h"
#include "Rules/Functions/FunctionFamilies.h"
#include "Rules/Functions/Operators.h"
#include "Support/Errors.h"
#include "Torch/Bytes.h"
#include "Torch/NumPy.h"

namespace ckpt {
namespace {

using namespace types;

Result byteValues(Call call) {
  Value *value = call.arguments[0];
  std::string content;
  if (isBytes(value)) {
    content = TRY(bytesOf(call.graph, value, limits::listLength + 1));
  } else if (auto *big = dyn_cast<BigInt>(value); big && !(big->value.back() & 0x80)) {
    StringRef digits = big->value.rtrim('\0');
    content.assign(digits.rbegin(), digits.rend());
  } else if (int64_t number = intOf(value).value_or(-1); number >= 0) {
    for (; number > 0; number >>= 8)
      content.insert(0, 1, static_cast<char>(number));
  } else {
    return call.graph.none();
  }
  TRY(admitElements(call.graph, content.size()));
  List *numbers = call.graph.list({});
  for (uint8_t byte : content)
    numbers->append(call.graph.integer(byte));
  return numbers;
}

Result fromNumPy(Call call) {
  Value *value = call.arguments[0];
  Value *plain = classOf(value) ? TRY(plainFromNumPy(call.graph, *cast<Object>(value))) : nullptr;
  return plain ? plain : value;
}

Result withTensorClass(Call call) {
  auto *original = dyn_cast<Tensor>(call.arguments[0]);
  if (!original || !original->subclass())
    return fail("{0} has no class of its own", describe(call.arguments[0]));
  ArrayRef<Value *> parts = cast<Tuple>(original->subclass())->operands;
  Tensor *copy = call.graph.clone(*original);
  copy->subclass() =
      call.graph.tuple({parts[0], TRY(globalNamed(call.graph, call.text(1))), parts[2]});
  return copy;
}

Result isNew(Call call) {
  auto *made = dyn_cast<Object>(call.arguments[0]);
  return call.graph.boolean(made && made->form == Object::Form::New);
}

// clang-format off
constexpr Function functions[] = {
    {"bytes_of", 1, 1, {any}, list | none, byteValues},
    {"container", 0, 0, {}, text,
     [](Call c) -> Result { return c.graph.text(nameOf(c.graph.saves[0]->container)); }},
    {"is_new", 1, 1, {any}, boolean, isNew},
    {"from_numpy", 1, 1, {any}, any, fromNumPy},
    {"with_tensor_class", 2, 2, {tensor, text}, tensor, withTensorClass},
};
// clang-format on

} // namespace

ArrayRef<Function> encodingFunctions() { return functions; }

} // namespace ckpt
