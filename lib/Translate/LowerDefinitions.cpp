// The functions and classes of a package, around the code that Lowering.cpp makes.
#include "Support/Text.h"
#include "Translate/Lowering.h"
#include "Translate/Simplify.h"
#include "Translate/Tidy.h"
#include "Translate/Types.h"

#include "llvm/Support/SaveAndRestore.h"

#include <numeric>

namespace ckpt::translate {
namespace {

using namespace syntax;
using T = Type::Kind;
using E = Expr::Kind;
using S = Statement::Kind;
using C = ScriptClass::Kind;

/// Python calls these only where TorchScript would.
bool isHarmlessSpecial(StringRef name) {
  constexpr StringRef known[] = {
      "len",      "getitem",  "setitem", "delitem",  "contains", "enter", "exit",
      "getstate", "setstate", "str",     "repr",     "bool",     "int",   "float",
      "eq",       "ne",       "lt",      "le",       "gt",       "ge",    "add",
      "sub",      "mul",      "truediv", "floordiv", "mod",      "pow",   "neg",
      "and",      "or",       "xor",     "invert",   "matmul",   "iadd",  "isub",
      "imul",     "itruediv", "imod",    "radd",     "rsub",     "rmul"};
  return name.consume_front("__") && name.consume_back("__") && llvm::is_contained(known, name);
}

Error checkMethodName(const ScriptClass &owner, StringRef name, Rulebook &rules) {
  bool isModule = owner.is(C::Module);
  if (isSpecialName(name)
          ? isHarmlessSpecial(name) || (!isModule && (name == "__init__" || name == "__call__"))
          : isPlainName(name) && !(isModule && rules.isModuleMember(name) && !rules.mayHide(name)))
    if (!owner.field(methodName(owner, name)))
      return Error::success();
  return fail("record {0}: in Python, a method of {1} cannot be called {2}", quote(owner.record),
              quote(lastNameOf(owner.name)), quote(name));
}

bool holdsConstant(const Expr &checked) {
  bool found = false;
  visit(checked, [&](const Expr &part) { found |= part.is(E::Constant); });
  return found;
}

bool isUsedAsDtype(const Block &body, StringRef parameter) {
  bool found = parameter.contains("dtype");
  visitExpressions(body, [&](const Expr &expr) {
    found |= isCallOf(expr, "as_dtype") && expr.parts[1]->is(E::Name, parameter);
  });
  return found;
}

} // namespace

std::string methodName(const ScriptClass &owner, StringRef name) {
  bool isState = name == "__getstate__" || name == "__setstate__";
  return owner.is(C::Module) && isState ? name.substr(2, 3).str() + "_saved_state" : name.str();
}

Lowering::Lowering(Phrases &phrases, const RealLayers &layers, Sources &sources)
    : phrases(phrases), layers(layers), sources(sources) {}

Expected<ExprRef> Lowering::annotationFor(const Type &type) {
  if (const ScriptClass *declared = program.findClass(type.name))
    return declared->is(C::Module)      ? attribute(global("nn"), "Module")
           : declared->is(C::Interface) ? global("Any")
                                        : TRY(globalFor(type.name));
  Exprs parts;
  for (const TypeRef &part : type.parts)
    parts.push_back(TRY(annotationFor(*part)));
  switch (type.kind) {
  case T::None:
    return none();
  case T::Number:
    return global("float");
  case T::Device:
    return attribute(global("torch"), "device");
  case T::Future:
    return parts[0];
  case T::Union:
    return parts.size() > 8 ? global("Any")
                            : std::accumulate(parts.begin() + 1, parts.end(), parts[0],
                                              [](const ExprRef &a, const ExprRef &b) {
                                                return binary(a, "|", b);
                                              });
  case T::List:
  case T::Dict:
  case T::Tuple:
    return make(E::Subscript, "",
                {global(type.is(T::List)   ? "list"
                        : type.is(T::Dict) ? "dict"
                                           : "tuple"),
                 parts.size() == 1 ? parts[0] : make(E::Tuple, "", parts)});
  default:
    return global(type.kind <= T::Tensor ? type.text() : "Any");
  }
}

Error Lowering::convertArguments(const Signature &signature, Statement &definition) {
  auto isFuture = [](const Type &part) { return part.is(T::Future); };
  Block conversions;
  for (const Signature::Parameter &each : llvm::drop_begin(signature.parameters)) {
    if (each.type->mentions(isFuture))
      return fail("it takes a Future, which only TorchScript has");
    TypeRef type = withoutNone(each.type);
    const ScriptClass *declared = program.findClass(type->name);
    ExprRef given = name(each.name), value;
    if (type->is(T::Float))
      value = call(global("float"), {given});
    else if (type->is(T::Device))
      value = call(attribute(global("torch"), "device"), {given});
    else if (declared && declared->is(C::Enum))
      value = call(TRY(globalFor(type->name)), {attribute(given, "value")});
    if (value && each.type->is(T::Union))
      value = make(E::Conditional, "", {binary(given, "is", none()), none(), value});
    if (type->is(T::Int) && isUsedAsDtype(definition.body, each.name))
      value = call(global("dtype_number"), {given});
    if (value)
      conversions.push_back(assignment(given, value));
  }
  if (signature.result->mentions(isFuture))
    return fail("it returns a Future, which only TorchScript has");
  definition.body.insert(definition.body.begin(), conversions.begin(), conversions.end());
  return Error::success();
}

Expected<Statement> Lowering::lowerFunction(const ScriptFunction &function, const Owner &owner,
                                            bool isTop) {
  const Signature &signature = *TRY(checker.signatureOf(function));
  std::string place = placeOf(function, function.definition.line);
  llvm::SaveAndRestore inner(depth, depth + 1);
  if (depth > limits::scriptNesting)
    return fail("{0}: calls are nested more than {1} deep", place, limits::scriptNesting);
  Statement definition{S::Def};
  definition.name = function.owner ? methodName(*function.owner, function.name) : "";
  if (function.owner)
    TRY(checkMethodName(*function.owner, function.name, checker.rules));
  llvm::SaveAndRestore outer(current, owner);
  current.self = function.owner ? signature.parameters[0].name : "";
  for (const Signature::Parameter &each : signature.parameters) {
    bool isSelf = function.owner && definition.parameters.empty();
    // Every call of a function passes all its arguments.
    ExprRef fallback = each.fallback && function.owner
                           ? simplify(TRY(lower(each.fallback)), checker.rules)
                           : nullptr;
    if (isSelf
            ? fallback != nullptr
            : !fallback && !definition.parameters.empty() && definition.parameters.back().fallback)
      return fail("{0}: the defaults up to {1} have no form in Python", place, quote(each.name));
    ExprRef annotation =
        isSelf || function.name == "__exit__" ? nullptr : TRY(annotationFor(*each.type));
    // A tensor is not there yet when Python evaluates a default.
    if (fallback && holdsConstant(*each.fallback)) {
      bool takesNone = accepts(*each.type, *Type::make(T::None), program);
      Statement supply = assignment(
          name(each.name), std::exchange(fallback, takesNone ? global("Ellipsis") : none()));
      definition.body.push_back(
          {S::If, nullptr, binary(name(each.name), "is", fallback), nullptr, {supply}});
      annotation = takesNone || !annotation ? annotation : binary(annotation, "|", none());
    }
    definition.parameters.push_back({each.name, annotation, fallback});
  }
  definition.annotation = TRY(annotationFor(*signature.result));
  llvm::append_range(definition.body, TRY(lowerBlock(*TRY(checker.bodyOf(function)), function)));
  tidy(definition, checker.rules);
  if (isTop && !isSpecialName(function.name))
    TRY(within(place, convertArguments(signature, definition)));
  return definition;
}

Expected<ModuleCode> Lowering::lowerModule(const ScriptClass &declared, bool isTop) {
  ModuleCode code;
  for (const auto &method : llvm::make_second_range(declared.methods))
    code.methods.push_back(TRY(lowerFunction(*method, {&declared, &code}, isTop)));
  return code;
}

Expected<ExprRef> Lowering::lowerConstant(const Expr &unchecked) {
  ExprRef checked = TRY(checker.checkConstant(unchecked));
  if (holdsConstant(*checked))
    return fail("a class has a tensor as its constant");
  return simplify(TRY(lower(checked)), checker.rules);
}

Expected<Statement> Lowering::lowerClass(const ScriptClass &declared) {
  Statement definition{S::Class, nullptr, make(E::Tuple, "")};
  bool isEnum = declared.is(C::Enum);
  if (isEnum || declared.is(C::NamedTuple)) {
    definition.value =
        make(E::Tuple, "", {isEnum ? attribute(global("enum"), "Enum") : global("NamedTuple")});
    for (const ScriptClass::Field &field : isEnum ? declared.constants : declared.fields) {
      if (!isPlainName(field.name) || field.name.starts_with("_") ||
          (isEnum && field.name == "mro"))
        return fail("record {0}: in Python, a member cannot be called {1}", quote(declared.record),
                    quote(field.name));
      definition.body.push_back(
          assignment(name(field.name), field.value ? TRY(lowerConstant(*field.value)) : nullptr));
      if (!isEnum)
        definition.body.back().annotation =
            TRY(annotationFor(*TRY(typeOf(*field.annotation, program))));
    }
    return definition;
  }
  for (const auto &method : llvm::make_second_range(declared.methods))
    definition.body.push_back(TRY(lowerFunction(*method, {&declared})));
  return definition;
}

Expected<ExprRef> Lowering::globalFor(StringRef fullName) {
  if (auto known = globals.find(fullName); known != globals.end())
    return known->second ? Expected<ExprRef>(known->second)
                         : fail("{0} calls itself", quote(fullName));
  const ScriptClass *declared = program.findClass(fullName);
  if (!declared) {
    globals[fullName] = nullptr;
    Statement definition = TRY(lowerFunction(program.functions.find(fullName)->second, {}));
    return globals[fullName] = sources.defineOnce(fullName, std::move(definition));
  }
  if (declared->is(C::Module) || declared->is(C::Interface))
    return fail("code cannot ask whether a value is a {0}", quote(lastNameOf(fullName)));
  if (fullName.starts_with("__torch__.torch.")) {
    Exprs fields;
    for (const ScriptClass::Field &field :
         declared->is(C::NamedTuple) ? ArrayRef(declared->fields) : ArrayRef<ScriptClass::Field>())
      fields.push_back(text(field.name));
    if (ExprRef real = TRY(phrases.say(("type::" + lastNameOf(fullName)).str(), fields)))
      return globals[fullName] = real;
  }
  ExprRef reserved = globals[fullName] = sources.reserve(fullName);
  llvm::SaveAndRestore inner(depth, depth + 1);
  if (depth > limits::scriptNesting)
    return fail("classes are nested more than {0} deep", limits::scriptNesting);
  sources.define(*reserved, TRY(lowerClass(*declared)));
  return reserved;
}

} // namespace ckpt::translate
