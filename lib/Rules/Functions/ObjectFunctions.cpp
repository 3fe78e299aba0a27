// The functions that take apart and make what a pickle calls.
#include "IR/Paths.h"
#include "IR/Views.h"
#include "Rules/Functions/FunctionFamilies.h"
#include "Rules/Functions/Operators.h"
#include "Support/Errors.h"

namespace ckpt {
namespace {

using namespace types;

Result shallowCopy(Call call) {
  Value *value = call.arguments[0];
  if (auto *instance = dyn_cast<Object>(value)) {
    Object *copy = call.graph.clone(*instance);
    SmallVector<Value *> states = copy->valuesBy(Fill::SetState);
    copy->rewire([&](Value *edge, Node::Role role, size_t) -> Value * {
      bool isState =
          role == Node::Role::Value && isa<Dict>(edge) && llvm::is_contained(states, edge);
      return isState ? call.graph.clone(*cast<Dict>(edge)) : edge;
    });
    return copy;
  }
  return isa<List, Dict, Set>(value) ? call.graph.clone(*cast<Node>(value)) : value;
}

Result callArguments(Call call) {
  auto *made = dyn_cast<Object>(call.arguments[0]);
  return call.graph.tuple(made ? made->arguments() : ArrayRef<Value *>());
}

Result className(Call call) {
  Value *value = call.arguments[0];
  if (isa<Dict>(value))
    return call.graph.text("builtins.dict");
  Global *name = isa<Global>(value) ? cast<Global>(value) : classOf(value);
  return name ? static_cast<Value *>(call.graph.text(name->fullName())) : call.graph.none();
}

Result callOf(Call call) {
  Value *callee = call.arguments[0];
  if (textOf(callee))
    callee = TRY(globalNamed(call.graph, call.text(0)));
  return call.graph.call(callee, call.arguments.drop_front());
}

Result instance(Call call) {
  Object *made = call.graph.call(TRY(globalNamed(call.graph, call.text(0))),
                                 call.arguments.drop_front(2), Object::Form::New);
  if (!isa<None>(call.arguments[1]))
    made->setState(call.arguments[1]);
  return made;
}

/// The values of an object's steps of one kind.
SmallVector<Value *> stepsOf(Value *value, Fill fill) {
  if (!isa<Object>(value))
    return {};
  SmallVector<Value *> values = cast<Object>(value)->valuesBy(fill);
  llvm::transform(values, values.begin(), resultOf);
  return values;
}

Result state(Call call) {
  SmallVector<Value *> states = stepsOf(call.arguments[0], Fill::SetState);
  if (states.size() > 1)
    return fail("{0} is given a state more than once", describe(call.arguments[0]));
  return states.empty() ? call.graph.none() : states[0];
}

Result withState(Call call) {
  auto *original = dyn_cast<Object>(call.arguments[0]);
  if (!original)
    return fail("{0} is not a call or an instance", describe(call.arguments[0]));
  Object *copy = call.graph.clone(*original);
  copy->dropAll(Fill::SetState);
  if (!isa<None>(call.arguments[1]))
    copy->setState(call.arguments[1]);
  return copy;
}

// clang-format off
constexpr Function functions[] = {
    {"copy", 1, 1, {any}, any, shallowCopy},
    {"global", 1, 1, {text}, global, [](Call c) -> Result { return globalNamed(c.graph, c.text(0)); }},
    {"call", 1, Function::unlimited, {text | global | object, any, any, any}, any, callOf},
    {"class_name", 1, 1, {any}, text | none, className, Function::Use::ReadsType},
    {"arguments", 1, 1, {any}, tuple, callArguments},
    {"new", 2, Function::unlimited, {text, any, any, any}, module | object, instance},
    {"state", 1, 1, {any}, any, state},
    {"with_state", 2, 2, {any, any}, any, withState},
    {"appended", 1, 1, {any}, list,
     [](Call c) -> Result { return c.graph.list(stepsOf(c.arguments[0], Fill::Append)); }},
};
// clang-format on

} // namespace

ArrayRef<Function> objectFunctions() { return functions; }

} // namespace ckpt
