// The functions that read and make tensors.
#include "Container/Numbers.h"
#include "IR/Paths.h"
#include "IR/Views.h"
#include "Rules/Functions/FunctionFamilies.h"
#include "Rules/Functions/Operators.h"
#include "Rules/Functions/TensorEdits.h"
#include "Support/Errors.h"
#include "Support/Text.h"

namespace ckpt {
namespace {

using namespace types;

Result device(Call call) {
  Storage *storage = TRY(call.tensor(0))->storage();
  return call.graph.text(storage ? storage->device : "meta");
}

Result item(Call call) {
  Tensor *found = TRY(call.tensor(0));
  if (found->elementCount() != 1)
    return fail("{0} has more or fewer elements than one", describe(found));
  return TRY(numbersOf(call.graph, *found))[0];
}

/// What a function that makes a tensor is told of it.
struct Wanted {
  /// The arguments are the shape, then `skipped` others, the type and perhaps the device.
  static Expected<Wanted> of(Call call, size_t skipped) {
    auto shape = integersOf(call.arguments[0]);
    if (!shape || llvm::any_of(*shape, [](int64_t extent) { return extent < 0; }))
      return fail("{0} is not a shape", describe(call.arguments[0]));
    return Wanted{*shape, *TRY(dtypeNamed(call.text(1 + skipped))),
                  call.arguments.size() > 2 + skipped ? call.text(2 + skipped) : "cpu"};
  }

  SmallVector<int64_t> shape;
  const DType &dtype;
  StringRef device;
};

Result full(Call call) {
  auto [shape, dtype, where] = TRY(Wanted::of(call, 1));
  return fullTensor(call.graph, shape, dtype, call.arguments[1], where);
}

Result makeTensor(Call call, size_t skipped, function_ref<Value *(int64_t index)> element) {
  auto [shape, dtype, where] = TRY(Wanted::of(call, skipped));
  uint64_t count = 1;
  for (int64_t extent : shape)
    count = llvm::SaturatingMultiply<uint64_t>(count, extent);
  TRY(admitElements(call.graph, count, /*packed=*/true));
  std::string elements;
  for (int64_t index = 0; std::cmp_less(index, count); ++index)
    TRY(appendNumber(elements, dtype, element(index)));
  return call.graph.tensor(where == "meta" ? nullptr : call.graph.storage(dtype, elements, where),
                           dtype, shape);
}

Result fromElements(Call call) {
  SmallVector<Value *> numbers = iterate(call.arguments[1]);
  Value *made = TRY(makeTensor(call, 1, [&](int64_t index) {
    return index < std::ssize(numbers) ? numbers[index] : call.graph.integer(0);
  }));
  if (cast<Tensor>(made)->elementCount() != numbers.size())
    return fail("{0} numbers do not make {1}", numbers.size(), describe(made));
  return made;
}

Result elements(Call call) {
  Tensor *found = TRY(call.tensor(0));
  TRY(admitElements(call.graph, found->elementCount()));
  return call.graph.list(TRY(numbersOf(call.graph, *found)));
}

Result viewedTensor(Call call) {
  Tensor *found = TRY(call.tensor(0));
  Storage *storage = found->storage();
  if (!storage)
    return found;
  return call.graph.tensor(storage, *found->dtype,
                           static_cast<int64_t>(storage->bytes() / found->dtype->size));
}

Result toParameter(Call call) {
  Variable *made = call.graph.parameter(TRY(call.tensor(0)));
  made->requiresGrad = call.arguments.size() < 2 || isTrue(call.arguments[1]);
  return made;
}

/// The function, the class and the attributes that a tensor is rebuilt with, or nothing.
ArrayRef<Value *> subclassOf(Value *value) {
  Tensor *found = tensorOf(value);
  return found && found->subclass() ? cast<Tuple>(found->subclass())->operands
                                    : ArrayRef<Value *>();
}

Result subclass(Call call) {
  ArrayRef<Value *> parts = subclassOf(call.arguments[0]);
  return parts.empty() ? call.graph.none() : parts[1];
}

Result ownAttributes(Call call) {
  if (auto *variable = dyn_cast<Variable>(call.arguments[0]); variable && variable->attributes())
    return variable->attributes();
  ArrayRef<Value *> parts = subclassOf(call.arguments[0]);
  return parts.empty() ? call.graph.none() : parts[2];
}

Result quantizer(Call call) {
  Tensor *found = tensorOf(call.arguments[0]);
  return found && found->quantizer() ? found->quantizer() : call.graph.none();
}

Result plainTensor(Call call) {
  Tensor *copy = call.graph.clone(*TRY(call.tensor(0)));
  copy->subclass() = nullptr;
  return copy;
}

constexpr auto byType = Function::Use::ReadsType;

// clang-format off
constexpr Function functions[] = {
    {"is_dense", 1, 1, {any}, boolean, [](Call c) -> Result { return c.graph.boolean(tensorOf(c.arguments[0]) != nullptr); }, byType},
    {"shape", 1, 1, {tensor}, tuple, [](Call c) -> Result { return c.graph.integers(TRY(c.tensor(0))->shape); }, byType},
    {"strides", 1, 1, {tensor}, tuple, [](Call c) -> Result { return c.graph.integers(TRY(c.tensor(0))->strides); }},
    {"dtype", 1, 1, {tensor}, text,
     [](Call c) -> Result { return c.graph.text(TRY(c.tensor(0))->dtype->shortName); }, byType},
    {"device", 1, 1, {tensor}, text, device, byType},
    {"item", 1, 1, {tensor}, number, item},
    {"full", 3, 4, {sequence, number, text, text}, tensor, full},
    {"arange", 2, 3, {sequence, text, text}, tensor,
     [](Call c) { return makeTensor(c, 0, [&](int64_t index) { return c.graph.integer(index); }); }},
    {"tensor", 3, 4, {sequence, sequence, text, text}, tensor, fromElements},
    {"elements", 1, 1, {tensor}, list, elements},
    {"whole_storage", 1, 1, {tensor}, tensor, viewedTensor},
    {"parameter", 1, 2, {tensor, boolean}, tensor | parameter, toParameter},
    {"data", 1, 1, {tensor}, tensor, [](Call c) -> Result { return c.tensor(0); }},
    {"tensor_class", 1, 1, {tensor}, any, subclass, byType},
    {"tensor_state", 1, 1, {tensor}, any, ownAttributes, byType},
    {"quantizer", 1, 1, {tensor}, any, quantizer, byType},
    {"plain_tensor", 1, 1, {tensor}, tensor, plainTensor},
};
// clang-format on

} // namespace

ArrayRef<Function> tensorFunctions() { return functions; }

} // namespace ckpt
