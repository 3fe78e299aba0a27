#include "Rules/Functions.h"

#include "IR/Paths.h"
#include "IR/Views.h"
#include "Rules/Operators.h"
#include "Support/Errors.h"
#include "Support/Limits.h"
#include "Support/Text.h"
#include "Torch/Numbers.h"

#include <cmath>

namespace ckpt {
namespace {

using Result = Expected<Value *>;
using Call = const FunctionCall &;
using namespace types;

StringRef textAt(Call call, size_t index) { return cast<String>(call.arguments[index])->value; }
SmallVector<Value *> items(Call call) { return iterate(call.arguments[0]); }

Result length(Call call) {
  if (auto characters = textOf(call.arguments[0]))
    return call.graph.integer(std::ssize(characterOffsets(*characters)) - 1);
  return call.graph.integer(std::ssize(items(call)));
}

Result toText(Call call) {
  return textOf(call.arguments[0]) ? call.arguments[0]
                                   : call.graph.text(describe(call.arguments[0]));
}

Result toInteger(Call call) {
  Value *value = call.arguments[0];
  if (auto digits = textOf(value))
    value = parseDecimal(call.graph, *digits);
  else if (double number = realOf(value); !isa<Int>(value))
    value = std::fabs(number) < 0x1p63 ? call.graph.integer(static_cast<int64_t>(number)) : nullptr;
  if (!isa_and_present<Int>(value))
    return fail("{0} is not an integer", describe(call.arguments[0]));
  return value;
}

Result absolute(Call call) {
  Value *value = call.arguments[0];
  return realOf(value) < 0 ? applyOperator(call.graph, "-", call.graph.integer(0), value) : value;
}

Result squareRoot(Call call) {
  if (realOf(call.arguments[0]) < 0)
    return fail("{0} is negative", describe(call.arguments[0]));
  return call.graph.real(std::sqrt(realOf(call.arguments[0])));
}

Result extreme(Call call, StringRef better) {
  Value *best = nullptr;
  for (Value *value : items(call))
    if (!best || isTrue(TRY(applyOperator(call.graph, better, value, best))))
      best = value;
  if (!best)
    return fail("the list is empty");
  return best;
}

Result sum(Call call) {
  Value *total = call.graph.integer(0);
  for (Value *value : items(call))
    total = TRY(applyOperator(call.graph, "+", total, value));
  return total;
}

Result range(Call call) {
  int64_t first = call.arguments.size() > 1 ? cast<Int>(call.arguments[0])->value : 0;
  int64_t end = cast<Int>(call.arguments.back())->value;
  TRY(admitElements(call.graph, end > first ? static_cast<uint64_t>(end) - first : 0));
  List *numbers = call.graph.list({});
  for (; first < end; ++first)
    numbers->append(call.graph.integer(first));
  return numbers;
}

Result flatten(Call call) {
  SmallVector<Value *> flat;
  for (Value *part : items(call)) {
    auto elements = elementsOf(part).value_or(SmallVector<Value *>{part});
    TRY(admitElements(call.graph, elements.size()));
    flat.append(elements);
  }
  return call.graph.list(flat);
}

Result values(Call call) {
  List *all = call.graph.list({});
  for (Table table = Table::of(call.arguments[0]); Mutation &entry : table.entries())
    all->append(entry.value);
  return all;
}

Result shallowCopy(Call call) {
  Value *value = call.arguments[0];
  if (auto *instance = dyn_cast<Object>(value)) {
    Object *copy = call.graph.clone(*instance);
    for (Mutation &mutation : copy->mutations)
      if (auto *state = dyn_cast<Dict>(mutation.value);
          state && mutation.op == Mutation::Op::SetState)
        mutation.value = call.graph.clone(*state);
    return copy;
  }
  return isa<List, Dict, Set>(value) ? call.graph.clone(*cast<Node>(value)) : value;
}

Result instance(Call call) {
  Object *made =
      call.graph.call(TRY(globalNamed(call.graph, textAt(call, 0))), {}, Object::Form::New);
  made->setState(call.arguments[1]);
  return made;
}

Result sorted(Call call) {
  SmallVector<Value *> numbers = items(call);
  if (!llvm::all_of(numbers, [](Value *value) { return typeOf(value) & number; }))
    return fail("only numbers can be sorted");
  llvm::stable_sort(numbers, [](Value *a, Value *b) { return realOf(a) < realOf(b); });
  return call.graph.list(numbers);
}

Result callArguments(Call call) {
  auto *made = dyn_cast<Object>(call.arguments[0]);
  return call.graph.tuple(made ? made->arguments() : ArrayRef<Value *>());
}

Result assumed(Call call) {
  auto path = call.settings.assumedAt.find(textAt(call, 0).rtrim('.'));
  return path == call.settings.assumedAt.end() ? static_cast<Value *>(call.graph.none())
                                               : call.graph.global(path->second);
}

Result className(Call call) {
  Value *value = call.arguments[0];
  if (isa<Dict>(value))
    return call.graph.text("builtins.dict");
  Global *name = isa<Global>(value) ? cast<Global>(value) : classOf(value);
  return name ? static_cast<Value *>(call.graph.text(name->fullName())) : call.graph.none();
}

Expected<Tensor *> dense(Call call) {
  if (Tensor *found = tensorOf(call.arguments[0]))
    return found;
  return fail("{0} is not a dense tensor", describe(call.arguments[0]));
}

Result device(Call call) {
  Storage *storage = TRY(dense(call))->storage();
  return call.graph.text(storage ? storage->device : "meta");
}

Result item(Call call) {
  Tensor *found = TRY(dense(call));
  if (found->elementCount() != 1)
    return fail("{0} has more or fewer elements than one", describe(found));
  return TRY(numbersOf(call.graph, *found))[0];
}

/// The arguments are the shape, then `skipped` others, the type and perhaps the device.
Result makeTensor(Call call, size_t skipped, function_ref<Value *(int64_t index)> element) {
  auto shape = integersOf(call.arguments[0]);
  const DType *dtype = DType::named(textAt(call, 1 + skipped));
  if (!shape || llvm::any_of(*shape, [](int64_t extent) { return extent < 0; }))
    return fail("{0} is not a shape", describe(call.arguments[0]));
  if (!dtype)
    return fail("unknown element type {0}", quote(textAt(call, 1 + skipped)));
  uint64_t count = 1;
  for (int64_t extent : *shape)
    count = llvm::SaturatingMultiply<uint64_t>(count, extent);
  TRY(admitElements(call.graph, count, /*packed=*/true));
  std::string elements;
  for (int64_t index = 0; std::cmp_less(index, count); ++index)
    TRY(appendNumber(elements, *dtype, element(index)));
  StringRef where = call.arguments.size() > 2 + skipped ? textAt(call, 2 + skipped) : "cpu";
  if (where != "meta")
    return call.graph.tensor(call.graph.storage(*dtype, elements, where), *dtype, *shape);
  return call.graph.tensor(nullptr, *dtype, *shape);
}

Result isBefore(Call call, std::optional<Version> release) {
  auto bound = parseVersion(textAt(call, 0));
  if (!bound)
    return fail("{0} is not a version", quote(textAt(call, 0)));
  return release ? static_cast<Value *>(call.graph.boolean(*release < *bound)) : call.graph.none();
}

// clang-format off
constexpr Function functions[] = {
    {"len", 1, 1, {iterable | text}, integer, length},
    {"str", 1, 1, {any}, text, toText},
    {"int", 1, 1, {number | text}, integer, toInteger},
    {"float", 1, 1, {number}, real, [](Call c) -> Result { return c.graph.real(realOf(c.arguments[0])); }},
    {"abs", 1, 1, {number}, number, absolute},
    {"sqrt", 1, 1, {number}, real, squareRoot},
    {"sorted", 1, 1, {iterable}, list, sorted},
    {"min", 1, 1, {iterable}, any, [](Call c) { return extreme(c, "<"); }},
    {"max", 1, 1, {iterable}, any, [](Call c) { return extreme(c, ">"); }},
    {"sum", 1, 1, {iterable}, number, sum},
    {"any", 1, 1, {iterable}, boolean,
     [](Call c) -> Result { return c.graph.boolean(llvm::any_of(items(c), isTrue)); }},
    {"all", 1, 1, {iterable}, boolean,
     [](Call c) -> Result { return c.graph.boolean(llvm::all_of(items(c), isTrue)); }},
    {"range", 1, 2, {integer, integer}, list, range},
    {"list", 1, 1, {iterable}, list, [](Call c) -> Result { return c.graph.list(items(c)); }},
    {"tuple", 1, 1, {iterable}, tuple, [](Call c) -> Result { return c.graph.tuple(items(c)); }},
    {"reversed", 1, 1, {iterable}, list,
     [](Call c) -> Result { return c.graph.list(llvm::to_vector(llvm::reverse(items(c)))); }},
    {"flatten", 1, 1, {iterable}, list, flatten},
    {"values", 1, 1, {dict}, list, values},
    {"starts_with", 2, 2, {text, text}, boolean,
     [](Call c) -> Result { return c.graph.boolean(textAt(c, 0).starts_with(textAt(c, 1))); }},
    {"ends_with", 2, 2, {text, text}, boolean,
     [](Call c) -> Result { return c.graph.boolean(textAt(c, 0).ends_with(textAt(c, 1))); }},
    {"ordered_dict", 0, 0, {}, dict, [](Call c) -> Result { return c.graph.orderedDict(); }},
    {"empty_set", 0, 0, {}, set, [](Call c) -> Result { return c.graph.node<Set>(); }},
    {"copy", 1, 1, {any}, any, shallowCopy},
    {"global", 1, 1, {text}, global, [](Call c) -> Result { return globalNamed(c.graph, textAt(c, 0)); }},
    {"call", 1, Function::unlimited, {text, any, any, any}, any, [](Call c) -> Result {
       return c.graph.call(TRY(globalNamed(c.graph, textAt(c, 0))), c.arguments.drop_front());
     }},
    {"new", 2, 2, {text, dict}, module | object, instance},
    {"class_name", 1, 1, {any}, text | none, className},
    {"arguments", 1, 1, {any}, tuple, callArguments},
    {"assumed", 1, 1, {text}, global | none, assumed},
    {"shape", 1, 1, {tensor}, tuple, [](Call c) -> Result { return c.graph.integers(TRY(dense(c))->shape); }},
    {"dtype", 1, 1, {tensor}, text,
     [](Call c) -> Result { return c.graph.text(TRY(dense(c))->dtype->shortName); }},
    {"device", 1, 1, {tensor}, text, device},
    {"item", 1, 1, {tensor}, number, item},
    {"full", 3, 4, {sequence, number, text, text}, tensor,
     [](Call c) { return makeTensor(c, 1, [&](int64_t) { return c.arguments[1]; }); }},
    {"arange", 2, 3, {sequence, text, text}, tensor,
     [](Call c) { return makeTensor(c, 0, [&](int64_t index) { return c.graph.integer(index); }); }},
    {"parameter", 1, 1, {tensor}, tensor | parameter,
     [](Call c) -> Result { return c.graph.parameter(TRY(dense(c))); }},
    {"data", 1, 1, {tensor}, tensor, [](Call c) -> Result { return dense(c); }},
    {"written_before", 1, 1, {text}, boolean | none, [](Call c) { return isBefore(c, c.settings.source); }},
    {"target_before", 1, 1, {text}, boolean | none, [](Call c) {
       c.settings.targetConsulted = true;
       return isBefore(c, c.settings.target);
     }},
    {"map_location", 0, 0, {}, text | none, [](Call c) -> Result {
       return c.settings.mapLocation.empty() ? static_cast<Value *>(c.graph.none())
                                             : c.graph.text(c.settings.mapLocation);
     }},
};
// clang-format on

} // namespace

ArrayRef<Function> allFunctions() { return functions; }

const Function *findFunction(StringRef name) {
  const Function *found =
      llvm::find_if(functions, [&](const Function &f) { return f.name == name; });
  return found == std::end(functions) ? nullptr : found;
}

} // namespace ckpt
