#include "Translate/CheckExpressions.h"

#include "Script/Script.h"
#include "Support/Text.h"
#include "Syntax/Print.h"
#include "Translate/Types.h"

#include "llvm/ADT/StringExtras.h"

#include <cmath>

namespace ckpt::translate {
namespace {

using namespace syntax;
using T = Type::Kind;
using E = Expr::Kind;
using C = ScriptClass::Kind;

/// The operator that TorchScript prints as one of Python's own functions, or "".
StringRef operatorBehind(StringRef builtIn) {
  constexpr std::pair<StringRef, StringRef> known[] = {
      {"int", "aten::Int"},         {"float", "aten::Float"}, {"bool", "aten::Bool"},
      {"complex", "aten::Complex"}, {"str", "aten::str"},     {"len", "aten::len"},
      {"sorted", "aten::sorted"},   {"print", "prim::Print"}, {"list", "aten::list"}};
  const auto *found = llvm::find_if(known, [&](auto &each) { return each.first == builtIn; });
  return found == std::end(known) ? "" : found->second;
}

std::string typesOf(const Exprs &arguments) {
  auto text = [](const ExprRef &each) {
    return each->is(E::Keyword) ? each->text + "=" + each->parts[0]->type->text()
                                : each->type->text();
  };
  return quote(llvm::join(llvm::map_range(arguments, text), ", "));
}

/// What `is_a` of the runtime takes for a type.
ExprRef descriptionOf(const Type &type) {
  Exprs parts;
  for (const TypeRef &part : type.parts)
    parts.push_back(descriptionOf(*part));
  if (mentionsClass(type) && !type.name.empty())
    return global(type.name);
  switch (type.kind) {
  case T::None:
    return none();
  case T::Device:
    return attribute(global("torch"), "device");
  case T::List:
  case T::Tuple:
  case T::Dict:
    return make(type.is(T::List) ? E::List : type.is(T::Dict) ? E::Dict : E::Tuple, "", parts);
  case T::Union:
    return call(global("slice"), {make(E::List, "", parts)});
  case T::Number:
    return descriptionOf(*Type::make(T::Union, {Type::make(T::Int), Type::make(T::Float)}));
  default:
    return global(type.kind <= T::Tensor ? type.text() : "object");
  }
}

} // namespace

bool isOperand(const Expr &checked) {
  auto areOperands = [&] {
    return llvm::all_of(checked.parts, [](const ExprRef &part) { return isOperand(*part); });
  };
  return checked.kind <= E::Global || checked.is(E::Constant) ||
         ((checked.isDisplay() || checked.isStable) && areOperands());
}

Expected<ExprRef> ExpressionChecker::value(const Expr &expr) {
  TRY(checker.graph.budget.spend(4, "its code"));
  ExprRef checked = TRY(dispatch(expr));
  if (checked->type->size > limits::typeParts || checked->type->depth > limits::scriptNesting)
    return fail("a type has over {0} parts, or is nested too deeply", limits::typeParts);
  return checked;
}

Expected<ExprRef> ExpressionChecker::operand(const Expr &expr) { return named(TRY(value(expr))); }

ExprRef ExpressionChecker::named(const ExprRef &checked) {
  if (isOperand(*checked))
    return checked;
  ExprRef temporary = make(E::Name, "%" + std::to_string(temporaries++), {}, checked->type);
  out->push_back(assignment(temporary, checked));
  out->back().line = line;
  return temporary;
}

Expected<Exprs> ExpressionChecker::operands(ArrayRef<ExprRef> exprs) {
  Exprs checked;
  for (const ExprRef &each : exprs)
    checked.push_back(each->is(E::Keyword) ? keyword(each->text, TRY(operand(*each->parts[0])))
                                           : TRY(operand(*each)));
  return checked;
}

Error ExpressionChecker::expect(const Type &wanted, const Expr &given, const Twine &what) const {
  // TorchScript knows where a value is not None, and Python fails loudly if it is after all.
  if (given.type &&
      (accepts(wanted, *given.type, program) || accepts(wanted, *withoutNone(given.type), program)))
    return Error::success();
  return fail("{0} must be {1}, not {2}", printable(what.str()), quote(wanted.text()),
              quote(given.type ? given.type->text() : "a keyword"));
}

const ScriptClass *ExpressionChecker::classOf(const Expr &checked) const {
  return program.findClass(withoutNone(checked.type)->name);
}

Expected<ExprRef> ExpressionChecker::dispatch(const Expr &expr) {
  if (expr.isScalar())
    return make(expr);
  if (expr.isDisplay())
    return typedDisplay(expr.kind, TRY(operands(expr.parts)));
  if (expr.is(E::Name))
    return variable(expr.text);
  if (expr.is(E::Attribute))
    return attribute(expr);
  if (expr.is(E::Subscript))
    return subscript(expr);
  if (expr.is(E::Call))
    return call(expr);
  // Signs stand only in the spelling of numbers.
  bool isSum = expr.is(E::Binary, "+") || expr.is(E::Binary, "-");
  if (isSum || expr.is(E::Unary, "-")) {
    Exprs parts = TRY(operands(expr.parts));
    if (!isSum && parts[0]->is(E::Float))
      return real(-parts[0]->real);
    if (llvm::all_of(parts,
                     [](auto &each) { return each->kind >= E::Int && each->kind < E::Text; }))
      return make({expr.kind, expr.text, parts, parts.back()->type, 0, 0, nullptr, true});
  }
  return fail("TorchScript does not write {0}", quote(print(expr)));
}

Expected<ExprRef> ExpressionChecker::variable(StringRef name) {
  if (ExprRef known = variables.lookup(name))
    return known;
  StringRef word = name;
  bool isImaginary = word.consume_back("j");
  if (word != "inf" && word != "nan")
    return fail("{0} has no value here", quote(name));
  return make({.kind = isImaginary ? E::Imaginary : E::Float,
               .type = Type::make(isImaginary ? T::Complex : T::Float),
               .real = word == "inf" ? INFINITY : NAN});
}

Expected<ExprRef> ExpressionChecker::constant(StringRef name) {
  size_t index = SIZE_MAX;
  if (name.drop_front().getAsInteger(10, index) || index >= program.constants.size() ||
      !program.constants[index])
    return fail("the constant {0} is missing", quote(name));
  ExprRef literal = literalOf(program.constants[index], limits::lineTokens,
                              [&](Value *each) { return checker.constantFor(each); });
  if (!literal)
    return fail("the constant {0} is too large, or has no form in Python", quote(name));
  TRY(checker.graph.budget.spend(literal->width, "its constants"));
  return literal;
}

Expected<ExprRef> ExpressionChecker::attribute(const Expr &expr) {
  std::string owner = dottedName(*expr.parts[0]);
  if (owner == "CONSTANTS")
    return constant(expr.text);
  if (const ScriptClass *declared = program.findClass(owner); declared && declared->is(C::Enum)) {
    if (llvm::none_of(declared->constants, [&](auto &each) { return each.name == expr.text; }))
      return fail("the enum {0} has no member {1}", quote(owner), quote(expr.text));
    return withType(syntax::attribute(global(owner), expr.text), Type::make(T::Class, {}, owner));
  }
  return member(TRY(operand(*expr.parts[0])), expr.text);
}

Expected<ExprRef> ExpressionChecker::member(const ExprRef &object, StringRef name) {
  const ScriptClass *declared = classOf(*object);
  if (declared && declared->is(C::Enum) && !declared->constants.empty() &&
      (name == "name" || name == "value")) {
    TypeRef own = declared->constants[0].value->type;
    return withType(syntax::attribute(object, name),
                    name == "name" || !own ? Type::make(T::Text) : own);
  }
  const ScriptClass::Field *field = declared ? declared->field(name) : nullptr;
  if (declared && !field)
    for (const ScriptClass::Field &each : declared->constants)
      if (each.name == name)
        return checker.checkConstant(*each.value);
  if (!field || !field->annotation || declared->is(C::Interface) || declared->is(C::Enum))
    return fail("{0} has no attribute {1}", quote(object->type->text()), quote(name));
  if (isSpecialName(name) || (declared->is(C::Module) && name != "training" &&
                              checker.rules.isModuleMember(name) && !checker.rules.mayHide(name)))
    return fail("an attribute cannot be called {0} in Python", quote(name));
  return withType(syntax::attribute(object, name, !checker.isAssigned(name)),
                  TRY(typeOf(*field->annotation, program)));
}

Expected<ExprRef> ExpressionChecker::subscript(const Expr &expr) {
  Exprs parts = TRY(operands(expr.parts));
  TypeRef whole = withoutNone(parts[0]->type), element;
  if (whole->is(T::Text))
    return callOperator("aten::__getitem__", parts);
  if (whole->is(T::Dict) || (whole->is(T::List) && parts[1]->hasType(T::Int)))
    element = whole->parts.back();
  else if (whole->is(T::Unknown))
    element = whole;
  else if (whole->is(T::Tuple) && parts[1]->hasType(T::Int))
    for (auto [at, part] : llvm::enumerate(whole->parts))
      if (int64_t index = parts[1]->integer, position = at;
          !parts[1]->is(E::Int) || index == position ||
          index == position - std::ssize(whole->parts))
        element = element ? Type::either(element, part) : part;
  if (!element)
    return fail("{0} cannot be indexed so", quote(whole->text()));
  return make({.kind = E::Subscript,
               .parts = parts,
               .type = element,
               .isStable = whole->is(T::Tuple) && parts[1]->is(E::Int)});
}

Expected<ExprRef> ExpressionChecker::pickChild(const Expr &subscript, const TypeRef &wanted) {
  Exprs parts = TRY(operands(subscript.parts));
  const ScriptClass *container = classOf(*parts[0]);
  if (!container || !container->is(C::Module))
    return fail("{0} holds no modules", quote(parts[0]->type->text()));
  for (const ScriptClass::Field &field : container->fields)
    if (const ScriptClass *child = program.findClass(dottedName(*field.annotation)))
      TRY(expect(*wanted, *withType(none(), TRY(typeOf(*child, program))), field.name));
  return withType(syntax::call(global("child_at"), parts), wanted);
}

Expected<ExprRef> ExpressionChecker::call(const Expr &expr) {
  const Expr &callee = *expr.parts[0];
  ArrayRef<ExprRef> arguments = ArrayRef(expr.parts).drop_front();
  std::string dotted = dottedName(callee);
  if (const ScriptFunction *function = callees.lookup(dotted))
    return apply(*function, TRY(operands(arguments)));
  if (!dotted.empty() && !variables.contains(StringRef(dotted).split('.').first)) {
    if (auto function = program.functions.find(dotted); function != program.functions.end())
      return apply(function->second, TRY(operands(arguments)));
    if (std::string name = operatorNamed(dotted); !name.empty())
      return callOperator(name, TRY(operands(arguments)));
  }
  if (const ScriptClass *declared = program.findClass(dotted);
      declared && declared->is(C::NamedTuple) && declared->fields.size() == arguments.size()) {
    TypeRef type = TRY(typeOf(*declared, program));
    Exprs parts = TRY(operands(arguments));
    for (auto [field, wanted, given] : llvm::zip(declared->fields, type->parts, parts))
      TRY(expect(*wanted, *given, field.name));
    return make(E::Apply, dotted, parts, type);
  }
  if (callee.is(E::Name))
    return builtIn(callee.text, arguments);
  if (!callee.is(E::Attribute))
    return fail("{0} cannot be called", quote(print(callee)));
  if (const ScriptClass *declared = program.findClass(dottedName(*callee.parts[0]));
      declared && declared->is(C::Plain) && callee.text == "__new__")
    return withType(
        syntax::call(syntax::attribute(global("object"), "__new__"), {global(declared->name)}),
        TRY(typeOf(*declared, program)));
  return method(TRY(operand(*callee.parts[0])), callee.text, arguments);
}

Expected<ExprRef> ExpressionChecker::builtIn(StringRef name, ArrayRef<ExprRef> arguments) {
  if (StringRef behind = operatorBehind(name); !behind.empty())
    return callOperator(behind.str(), TRY(operands(arguments)));
  if (name == "uninitialized" && arguments.size() == 1)
    return withType(none(), TRY(typeOf(*arguments[0], program)));
  if (arguments.size() == 2) {
    if (name == "getattr" && arguments[1]->is(E::Text))
      return member(TRY(operand(*arguments[0])), arguments[1]->text);
    if (name == "isinstance")
      return isInstance(TRY(operand(*arguments[0])), arguments[1]);
    if (name == "unchecked_cast" || name == "annotate") {
      TypeRef wanted = TRY(typeOf(*arguments[0], program));
      ExprRef given = TRY(value(*arguments[1]));
      if (name == "annotate" && given->hasType(T::Tensor) && wanted->kind >= T::Int &&
          wanted->kind <= T::Number)
        return callOperator(wanted->is(T::Int)     ? "aten::Int"
                            : wanted->is(T::Float) ? "aten::Float"
                                                   : "aten::item",
                            {named(given)});
      return cast(given, wanted);
    }
  }
  return fail("the function {0} has no form in Python", quote(name));
}

Expected<ExprRef> ExpressionChecker::cast(const ExprRef &value, const TypeRef &wanted) {
  bool isFresh = value->isDisplay() && wanted->kind == value->type->kind && !wanted->is(T::Tuple);
  for (auto [at, part] : llvm::enumerate(isFresh ? ArrayRef(value->parts) : ArrayRef<ExprRef>()))
    TRY(expect(*wanted->parts[at % wanted->parts.size()], *part, "an element"));
  if (isFresh || value->hasType(T::None) || accepts(*wanted, *withoutNone(value->type), program) ||
      (!mentionsClass(*wanted) &&
       (wanted->parts.empty() || !mentionsClass(*value->type) || value->hasType(T::Union))))
    return withType(value, wanted);
  return withType(syntax::call(global("checked"), {named(value), descriptionOf(*wanted)}), wanted);
}

Expected<ExprRef> ExpressionChecker::isInstance(const ExprRef &value, const ExprRef &classes) {
  std::vector<TypeRef> choices = choicesOf(value->type);
  bool isOpen = value->hasType(T::Any) || value->hasType(T::Unknown) || value->hasType(T::Number);
  ExprRef answer;
  for (const ExprRef &each : classes->is(E::Tuple) ? ArrayRef(classes->parts) : ArrayRef(classes)) {
    ExprRef test;
    if (each->is(E::Name, "list") || each->is(E::Name, "tuple")) {
      if (!isOpen && llvm::none_of(choices, [&](auto &choice) {
            return choice->is(each->text == "list" ? T::List : T::Tuple);
          }))
        continue;
      test = syntax::call(global("isinstance"), {value, global(each->text)});
    } else {
      TypeRef type = TRY(typeOf(*each, program));
      auto isIt = [&](const TypeRef &choice) { return accepts(*type, *choice, program); };
      if (!isOpen && llvm::all_of(choices, isIt))
        return boolean(true);
      if (!isOpen && llvm::none_of(choices, isIt))
        continue;
      // In Python a bool is an int too.
      bool isPlain =
          type->kind >= T::Bool && type->kind <= T::Device && !type->is(T::Number) &&
          (!type->is(T::Int) || (!isOpen && !accepts(*value->type, *Type::make(T::Bool), program)));
      test = syntax::call(global(isPlain ? "isinstance" : "is_a"), {value, descriptionOf(*type)});
    }
    answer = answer ? binary(answer, "or", test) : test;
  }
  return answer ? withType(answer, Type::make(T::Bool)) : boolean(false);
}

Expected<ExprRef> ExpressionChecker::method(const ExprRef &object, StringRef name,
                                            ArrayRef<ExprRef> arguments) {
  Exprs all = TRY(operands(arguments));
  all.insert(all.begin(), object);
  if (object->hasType(T::Tensor) && name == "tolist")
    return withType(TRY(callOperator("aten::tolist", all)), Type::make(T::Unknown));
  if (std::string packed = "packed::" + name.str();
      withoutNone(object->type)->is(T::Opaque) && !checker.rules.schemasOf(packed).empty())
    return callOperator(packed, all);
  const ScriptClass *declared = classOf(*object);
  const ScriptFunction *found = declared ? declared->method(name) : nullptr;
  if (!found)
    return fail("{0} has no method {1} in Python", quote(object->type->text()), quote(name));
  return apply(*found, all);
}

Expected<ExprRef> ExpressionChecker::construct(const ScriptClass &declared, const Expr &init) {
  TypeRef type = TRY(typeOf(declared, program));
  ExprRef called =
      TRY(method(withType(none(), type), "__init__", ArrayRef(init.parts).drop_front()));
  return make(E::Apply, declared.name, Exprs(called->parts.begin() + 1, called->parts.end()), type);
}

Expected<ExprRef> ExpressionChecker::apply(const ScriptFunction &function, Exprs arguments) {
  const Signature &signature = *TRY(checker.signatureOf(function));
  if (arguments.size() > signature.parameters.size())
    return fail("{0} is given too many arguments", quote(function.name));
  for (auto [at, parameter] : llvm::enumerate(signature.parameters)) {
    if (at == arguments.size() && !arguments.emplace_back(parameter.fallback))
      return fail("{0} is not given {1}", quote(function.name), quote(parameter.name));
    TRY(expect(*parameter.type, *arguments[at], "the argument " + parameter.name));
  }
  return make(function.owner ? E::Invoke : E::Apply, function.name, arguments, signature.result);
}

Expected<ExprRef> ExpressionChecker::callOperator(const std::string &name, const Exprs &arguments) {
  auto [space, last] = StringRef(name).split("::");
  std::optional<BoundCall> bound = checker.overloads.bind(name, arguments);
  bool isTorchs = space == "aten" || space == "prim" || !checker.overloads.of(name).empty();
  if (!bound && isTorchs)
    return fail("no known release has an operator {0} that takes {1}", printable(name),
                typesOf(arguments));
  if (bound && !bound->isAmbiguous)
    return make({.kind = E::Operator,
                 .text = name,
                 .parts = bound->arguments,
                 .type = bound->result,
                 .schema = bound->schema});
  // The dispatcher chooses, but it takes a copy of each list.
  if (!isPlainName(space) || !isPlainName(last) ||
      (bound && bound->schema->writes() && !bound->result->is(T::Tensor)))
    return fail("the operator {0} cannot be called from Python here", printable(name));
  return make(E::Operator, name, arguments,
              bound && !mentionsClass(*bound->result) ? bound->result : Type::make(T::Unknown));
}

} // namespace ckpt::translate
