#include "Translate/Loading.h"

#include "IR/Paths.h"
#include "IR/Views.h"
#include "Support/Text.h"
#include "Translate/Types.h"

namespace ckpt::translate {
namespace {

using namespace syntax;
using T = Type::Kind;
using E = Expr::Kind;
using C = ScriptClass::Kind;

/// Larger data goes into the file of weights.
constexpr uint64_t largestLiteral = 100;

bool holdsObjects(Value *value) {
  bool found = false;
  walk(value, [&](Node &node) { found |= classOf(&node) && classOf(&node)->isUnder("__torch__"); });
  return found;
}

} // namespace

Expected<ExprRef> Loading::literalFor(Value *value, const TypeRef &type, bool isShared) {
  if (isa<None>(value))
    return none();
  const ScriptClass *declared = TRY(program.classOf(value));
  if (declared && declared->is(C::Enum))
    return restoreObject(*cast<Object>(value),
                         *program.findClass(TRY(actualType(value, type))->name), "", 0);
  if (mentionsClass(*type))
    return nullptr;
  ExprRef literal = literalOf(value, largestLiteral, [&](Value *other) -> ExprRef {
    Object *device = asCallOf(other, "torch", "device");
    auto name =
        device && device->arguments().size() == 1 ? textOf(device->arguments()[0]) : std::nullopt;
    return name ? call(attribute(global("torch"), "device"), {text(phrases.deviceFor(*name))})
                : nullptr;
  });
  return literal && !(literal->isDisplay() && (isShared || weights.isShared(value))) ? literal
                                                                                     : nullptr;
}

/// The one of a union's types that the value has.
Expected<TypeRef> Loading::actualType(Value *value, const TypeRef &declared) const {
  const ScriptClass *own = TRY(program.classOf(value));
  TypeRef type = own ? TRY(typeOf(*own, program)) : nullptr;
  if (type && accepts(*declared, *type, program))
    return type;
  for (const TypeRef &choice : choicesOf(declared))
    if (!type &&
        (isa<List>(value)   ? choice->is(T::List)
         : isa<Dict>(value) ? choice->is(T::Dict)
         : isa<Tuple>(value)
             ? choice->is(T::Tuple) && choice->parts.size() == cast<Tuple>(value)->operands.size()
             : !mentionsClass(*choice)))
      return choice;
  if (type || mentionsClass(*declared))
    return fail("it is {0}, not {1}", describe(value), quote(declared->text()));
  return Type::make(T::Any);
}

ExprRef Loading::named(const ExprRef &value) {
  ExprRef variable = name(formatted("value_{0}_", statements.size()));
  statements.push_back(assignment(variable, value));
  return variable;
}

Expected<ExprRef> Loading::restoreObject(Object &object, const ScriptClass &declared,
                                         StringRef path, unsigned depth) {
  if (declared.is(C::Module) || declared.is(C::Interface))
    return fail("a module that is no child has no form in Python");
  ExprRef type = TRY(lowering.globalFor(declared.name));
  if (declared.is(C::Enum)) {
    ExprRef value = object.arguments().size() == 1
                        ? literalOf(object.arguments()[0], 2, [](Value *) { return nullptr; })
                        : nullptr;
    for (const ScriptClass::Field &each : declared.constants)
      if (value && areSame(*each.value, *value))
        return attribute(type, each.name);
    return fail("it is no member of {0}", quote(declared.name));
  }
  Value *state = object.finalState();
  const ScriptFunction *setState = declared.method("__setstate__");
  if (!state || !declared.is(C::Plain) || (!setState && !Table::of(state)))
    return fail("an instance of {0} has no state", quote(declared.name));
  std::vector<std::pair<StringRef, ExprRef>> values;
  if (setState) {
    const Signature &signature = *TRY(phrases.checker.signatureOf(*setState));
    values.emplace_back("", TRY(restore(state, signature.parameters.back().type, path, depth + 1)));
  }
  for (const ScriptClass::Field &field :
       setState ? ArrayRef<ScriptClass::Field>() : ArrayRef(declared.fields)) {
    Value *held = Table::of(state).get(field.name);
    if (!held || !field.annotation || isSpecialName(field.name))
      return fail("the attribute {0} cannot be restored", quote(field.name));
    values.emplace_back(field.name, TRY(restore(held, TRY(typeOf(*field.annotation, program)),
                                                joinPath(path, field.name), depth + 1)));
  }
  ExprRef variable = named(call(attribute(global("object"), "__new__"), {type}));
  for (const auto &[field, value] : values)
    statements.push_back(setState ? evaluation(call(attribute(variable, "__setstate__"), {value}))
                                  : setAttribute(variable, field, value));
  return variable;
}

Expected<ExprRef> Loading::restoreContainer(Value *value, const TypeRef &type, StringRef path,
                                            unsigned depth) {
  std::optional<SmallVector<Value *>> parts = partsOf(value);
  if (!parts)
    return fail("{0} has no form in Python", describe(value));
  Exprs made;
  for (auto [at, part] : llvm::enumerate(*parts))
    made.push_back(TRY(restore(
        part, type->parts.empty() ? Type::make(T::Any) : type->parts[at % type->parts.size()], path,
        depth + 1)));
  if (!isa<Tuple>(value))
    return named(make(isa<Dict>(value) ? E::Dict : E::List, "", made));
  return type->name.empty() ? make(E::Tuple, "", made)
                            : call(TRY(lowering.globalFor(type->name)), made);
}

Expected<ExprRef> Loading::restore(Value *tagged, const TypeRef &declared, StringRef path,
                                   unsigned depth) {
  if (depth > limits::scriptNesting / 2)
    return fail("it is nested too deeply, or contains itself");
  TRY(phrases.checker.graph.budget.spend(64 + Budget::costOf(path), "its shared values"));
  if (ExprRef literal = TRY(literalFor(tagged, declared, /*isShared=*/false));
      literal && (depth > 0 || !literal->isDisplay()))
    return literal;
  Value *value = withoutTypeTag(tagged);
  TypeRef type = TRY(actualType(value, declared));
  if (!mentionsClass(*type) && !holdsObjects(value))
    return call(attribute(name("weights"), "pop"), {text(TRY(weights.addAside(path, value)))});
  if (ExprRef known = restored.lookup(value); known && *known->type == *type)
    return known;
  ExprRef made;
  if (isPackedObject(value)) {
    Value *state = cast<Object>(value)->finalState();
    StringRef kind = classOf(value)->name;
    made = state ? TRY(phrases.say(("restore::" + kind).str(),
                                   {TRY(restore(state, Type::make(T::Any), path, depth + 1))}))
                 : nullptr;
    if (!made)
      return fail("it is a {0}, a class that is written in C++", quote(classOf(value)->fullName()));
    made = named(made);
  } else if (const ScriptClass *own = TRY(program.classOf(value))) {
    made = TRY(restoreObject(*cast<Object>(value), *own, path, depth));
  } else {
    made = TRY(restoreContainer(value, type, path, depth));
  }
  if (made->is(E::Name))
    restored[value] = withType(made, type);
  return made;
}

} // namespace ckpt::translate
