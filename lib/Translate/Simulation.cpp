#include "Translate/Simulation.h"

#include "llvm/ADT/StringSwitch.h"
#include "llvm/Support/SaveAndRestore.h"

namespace ckpt::translate {
namespace {

using namespace syntax;
using E = Expr::Kind;
using S = Statement::Kind;

/// No layer of torch.nn comes near these.
constexpr unsigned mostSteps = 1 << 15, deepestCall = 12, widestValue = 1 << 20;

StringRef operatorFor(StringRef sign) {
  return llvm::StringSwitch<StringRef>(sign)
      .Case("+", "add")
      .Case("-", "sub")
      .Case("*", "mul")
      .Case("/", "div")
      .Case("//", "floordiv")
      .Case("%", "remainder")
      .Case("==", "eq")
      .Case("!=", "ne")
      .Case("<", "lt")
      .Case("<=", "le")
      .Case(">", "gt")
      .Case(">=", "ge")
      .Case("is", "__is__")
      .Case("is not", "__isnot__")
      .Case("not", "__not__")
      .Case("len", "len")
      .Case("int", "Int")
      .Case("float", "Float")
      .Default("");
}

/// A list may still grow, but what an operator was given must not.
ExprRef snapshot(const ExprRef &value) {
  if (!value->isDisplay())
    return value;
  Exprs parts;
  for (const ExprRef &part : value->parts)
    parts.push_back(snapshot(part));
  return make(value->kind, "", parts, value->type);
}

} // namespace

ExprRef Simulation::tensor(StringRef name, size_t rank, ArrayRef<int64_t> shape) {
  Exprs sizes;
  for (size_t at = 0; at < rank; ++at)
    sizes.push_back(shape.empty() ? syntax::name(formatted("{0}.size({1})", name, at))
                                  : integer(shape[at]));
  return make({.kind = E::Name,
               .text = name.str(),
               .parts = sizes,
               .type = Type::make(Type::Kind::Tensor),
               .isStable = true});
}

ExprRef Simulation::giveUp(State why) {
  if (state == State::Running)
    state = why;
  return none();
}

ExprRef Simulation::enter(const Block &body, Scope scope) {
  llvm::SaveAndRestore inner(depth, depth + 1);
  if (depth > deepestCall)
    return giveUp();
  run(body, scope);
  if (state != State::Returned)
    return none();
  state = State::Running;
  return result;
}

ExprRef Simulation::call(const ScriptFunction &function, const Exprs &arguments) {
  auto body = llvm::expectedToOptional(checker.bodyOf(function));
  if (!body)
    return giveUp();
  Scope scope;
  for (auto [at, each] : llvm::enumerate(llvm::cantFail(checker.signatureOf(function))->parameters))
    scope[each.name] = at < arguments.size() ? arguments[at]
                       : each.fallback       ? snapshot(each.fallback)
                                             : giveUp();
  return enter(**body, std::move(scope));
}

ExprRef Simulation::call(const Statement &definition, const Exprs &arguments) {
  if (arguments.size() > definition.parameters.size())
    return giveUp();
  Scope scope;
  for (auto [at, each] : llvm::enumerate(definition.parameters))
    scope[each.name] = at < arguments.size() ? arguments[at]
                       : each.fallback       ? snapshot(each.fallback)
                                             : giveUp();
  return enter(definition.body, std::move(scope));
}

void Simulation::run(const Block &block, Scope &scope) {
  for (const Statement &s : block) {
    if (state != State::Running)
      return;
    if (s.is(S::If)) {
      branch(s, scope);
    } else if (s.is(S::For) || s.is(S::While)) {
      loop(s, scope);
    } else if (s.is(S::Raise) || s.is(S::With)) {
      giveUp(s.is(S::Raise) ? State::Raised : State::Stuck);
    } else if (ExprRef value = evaluate(*s.value, scope); s.is(S::Assign)) {
      assign(*s.target, value, scope);
    } else if (s.is(S::Return)) {
      result = value;
      giveUp(State::Returned);
    } else if (s.is(S::Assert) && !areSame(*value, *boolean(true))) {
      giveUp();
    }
  }
}

void Simulation::assign(const Expr &target, const ExprRef &value, Scope &scope) {
  if (target.is(E::Name)) {
    scope[target.text] = value;
  } else if (target.is(E::Tuple)) {
    for (auto [at, part] : llvm::enumerate(target.parts))
      assign(*part, apply("__getitem__", {value, integer(at)}), scope);
  } else if (target.is(E::Attribute) && evaluate(*target.parts[0], scope)->is(E::Name, "self")) {
    effects.push_back(make(E::Keyword, target.text, {snapshot(value)}));
    assigned[target.text] = value;
  } else {
    giveUp();
  }
}

void Simulation::branch(const Statement &statement, Scope &scope) {
  ExprRef condition = evaluate(*statement.value, scope);
  if (condition->is(E::Bool) || state != State::Running)
    return run(condition->integer ? statement.body : statement.otherwise, scope);
  auto changes = [&] { return effects.size() + listEdits; };
  size_t before = changes();
  steps += scope.size() / 8;
  Scope other = scope;
  run(statement.body, scope);
  State first = std::exchange(state, State::Running);
  size_t between = changes();
  run(statement.otherwise, other);
  State second = std::exchange(state, State::Running);
  hasChecks |= first == State::Raised || second == State::Raised;
  if (first == State::Raised && between == before) {
    scope = std::move(other);
    state = second;
  } else if (second == State::Raised && changes() == between) {
    state = first;
  } else if (first != State::Running || second != State::Running || changes() != before) {
    giveUp();
  } else {
    for (auto &[name, value] : scope)
      if (ExprRef theirs = other.lookup(name); theirs && theirs != value)
        value = apply("if", {condition, value, theirs});
  }
}

void Simulation::loop(const Statement &statement, Scope &scope) {
  bool counts = statement.is(S::For) && statement.value->is(E::Call) &&
                dottedName(*statement.value->parts[0]) == "range";
  ExprRef over = evaluate(counts ? *statement.value->parts[1] : *statement.value, scope);
  for (int64_t round = 0; state == State::Running; ++round) {
    if (statement.is(S::While) && round > 0)
      over = evaluate(*statement.value, scope);
    if (++steps > mostSteps || !(statement.is(S::While) ? over->is(E::Bool)
                                 : counts               ? over->is(E::Int)
                                                        : over->isDisplay()))
      giveUp();
    else if (statement.is(S::While) ? !over->integer
                                    : round >= (counts ? over->integer : std::ssize(over->parts)))
      return;
    else if (statement.is(S::For))
      scope[statement.target->text] = counts ? integer(round) : over->parts[round];
    run(statement.body, scope);
  }
}

ExprRef Simulation::lookUp(StringRef name, Scope &scope) {
  if (ExprRef known = scope.lookup(name))
    return known;
  if (ExprRef known = globals.lookup(name))
    return known;
  return name == "self" ? self() : name == "_" ? global("_") : giveUp();
}

ExprRef Simulation::evaluate(const Expr &expr, Scope &scope) {
  if (++steps > mostSteps || state != State::Running)
    return giveUp();
  if (expr.isScalar() || expr.is(E::Constant))
    return make(expr);
  if (expr.is(E::Name))
    return lookUp(expr.text, scope);
  if (expr.is(E::Call))
    return expr.type ? giveUp() : callInRules(expr, scope);
  if (expr.is(E::Conditional) || expr.is(E::Binary, "and") || expr.is(E::Binary, "or")) {
    ExprRef first = evaluate(*expr.parts[0], scope);
    if (!first->is(E::Bool))
      return giveUp();
    if (expr.is(E::Conditional))
      return evaluate(*expr.parts[first->integer ? 1 : 2], scope);
    return first->integer == (expr.text == "or") ? first : evaluate(*expr.parts[1], scope);
  }
  Exprs parts;
  for (const ExprRef &part : expr.parts)
    parts.push_back(evaluate(*part, scope));
  if (expr.isDisplay()) {
    ExprRef made = make(expr.kind, "", parts, expr.type);
    return made->width > widestValue ? giveUp() : made;
  }
  switch (expr.kind) {
  case E::Attribute:
    if (const ScriptClass *tuple = parts[0]->is(E::Tuple) && expr.parts[0]->type
                                       ? checker.program.findClass(expr.parts[0]->type->name)
                                       : nullptr)
      return apply("__getitem__",
                   {parts[0], integer(tuple->field(expr.text) - tuple->fields.data())});
    return apply("getattr", {parts[0], text(expr.text)});
  case E::Subscript:
    return apply("__getitem__", parts);
  case E::Unary:
    return apply(expr.text == "-" ? "neg" : operatorFor(expr.text), parts);
  case E::Binary:
    return expr.text == "in" ? apply("__contains__", {parts[1], parts[0]})
                             : apply(operatorFor(expr.text), parts);
  case E::Operator:
    return expr.schema ? apply(StringRef(expr.text).split("::").second, parts, &expr) : giveUp();
  case E::Invoke:
    return invoke(checker.program.findClass(expr.parts[0]->type->name), expr.text, parts);
  case E::Apply:
    if (auto function = checker.program.functions.find(expr.text);
        function != checker.program.functions.end())
      return call(function->second, parts);
    return expr.hasType(Type::Kind::Tuple) ? make(E::Tuple, "", parts, expr.type) : giveUp();
  default:
    return giveUp();
  }
}

ExprRef Simulation::callInRules(const Expr &expr, Scope &scope) {
  const Expr &callee = *expr.parts[0];
  Exprs arguments;
  bool isOperator = callee.is(E::Attribute) && callee.parts[0]->is(E::Name, "torch");
  if (callee.is(E::Attribute) && !isOperator)
    arguments.push_back(evaluate(*callee.parts[0], scope));
  for (const ExprRef &part : llvm::drop_begin(expr.parts))
    if (part->is(E::Starred))
      llvm::append_range(arguments, evaluate(*part->parts[0], scope)->parts);
    else
      arguments.push_back(evaluate(*part, scope));
  StringRef name = callee.text;
  if (callee.is(E::Attribute))
    return name == "forward" ? invoke(nullptr, name, arguments) : apply(name, arguments);
  if (const Statement *definition = checker.rules.layerDefinition(name))
    return call(*definition, arguments);
  if (name == "before")
    return boolean(target < Version(arguments[0]->integer, arguments[1]->integer));
  if (name == "operator")
    return apply(arguments[0]->text, Exprs(arguments.begin() + 1, arguments.end()));
  if (name == "is_literal" || name == "is_list")
    return boolean(name == "is_list" ? arguments[0]->isDisplay() : arguments[0]->isLiteral());
  if (name == "tuple" || name == "dict")
    return arguments[0]->isDisplay()
               ? make(name == "dict" ? E::Dict : E::Tuple, "", arguments[0]->parts)
               : arguments[0];
  if (name == "OrderedDict")
    return syntax::call(global(name), arguments);
  return apply(name == "getattr" ? name : operatorFor(name), arguments);
}

ExprRef Simulation::invoke(const ScriptClass *declared, StringRef method, const Exprs &arguments) {
  if (arguments[0]->is(E::Name, "self"))
    return declared && declared->method(method) ? call(*declared->method(method), arguments)
                                                : giveUp();
  // The defaults of a child's method are its own affair.
  Exprs given = arguments;
  auto signature = declared && declared->method(method)
                       ? llvm::expectedToOptional(checker.signatureOf(*declared->method(method)))
                       : std::nullopt;
  while (signature && given.size() > 2 && given.size() <= (*signature)->parameters.size() &&
         (*signature)->parameters[given.size() - 1].fallback &&
         areSame(*(*signature)->parameters[given.size() - 1].fallback, *given.back()))
    given.pop_back();
  return apply((method + "_").str(), given);
}

ExprRef Simulation::shapeOf(StringRef name, const Exprs &arguments) {
  if (name != "dim" && name != "size")
    return nullptr;
  const Expr &given = *arguments[0];
  bool isBatched = given.is(E::Operator, "unsqueeze") && areSame(*given.parts[1], *integer(0));
  const Expr &subject = isBatched ? *given.parts[0] : given;
  if (!subject.is(E::Name) || !subject.isStable)
    return nullptr;
  askedForRank |= !StringRef(subject.text).starts_with("self.");
  ExprRef sizes = fold(
      "add", {make(E::List, "", Exprs(isBatched, integer(1))), make(E::List, "", subject.parts)});
  if (name == "dim" || arguments.size() == 1)
    return name == "dim" ? fold("len", {sizes}) : sizes;
  ExprRef size = fold("__getitem__", {sizes, arguments[1]});
  return size ? size : giveUp(arguments[1]->is(E::Int) ? State::Raised : State::Stuck);
}

ExprRef Simulation::apply(StringRef name, const Exprs &arguments, const Expr *original) {
  if (state != State::Running || name.empty())
    return giveUp();
  if (ExprRef value = fold(name, arguments))
    return value;
  if (ExprRef value = arguments.empty() ? nullptr : shapeOf(name, arguments))
    return value;
  if (name == "getattr") {
    if (ExprRef value =
            arguments[0]->is(E::Name, "self") ? assigned.lookup(arguments[1]->text) : nullptr)
      return value;
    ExprRef value = arguments[0]->is(E::Name, "self") && attributeOf
                        ? attributeOf(arguments[1]->text)
                        : nullptr;
    return value ? snapshot(value) : giveUp();
  }
  if (name == "warn") {
    hasChecks = true;
    return none();
  }
  if (name == "has_torch_function")
    return boolean(false);
  if (name == "list_with_default")
    return arguments[0];
  if (name == "__getitem__" && arguments[0]->isDisplay() && arguments[1]->is(E::Int) &&
      !arguments[0]->is(E::Dict))
    return giveUp(State::Raised);
  if (name == "append" && arguments[0]->is(E::List) && !arguments[1]->is(E::List)) {
    ++listEdits;
    // Each list here was made by this simulation.
    Expr &list = *std::const_pointer_cast<Expr>(arguments[0]);
    list.parts.push_back(arguments[1]);
    list.width += arguments[1]->width + 2;
    return arguments[0];
  }
  bool isInPlace = name.ends_with("_") && !name.ends_with("__");
  if (original &&
      ((original->schema->writes() && (!isInPlace || !original->hasType(Type::Kind::Tensor))) ||
       original->hasType(Type::Kind::None)))
    return giveUp();
  // The count of effects so far tells a value from the same call before a tensor was changed.
  Expr term{.kind = E::Operator,
            .text = name.str(),
            .type = original ? original->type : nullptr,
            .integer = name == "__getitem__" ? 0 : std::ssize(effects),
            .schema = original ? original->schema : nullptr};
  for (const ExprRef &each : arguments)
    term.parts.push_back(snapshot(each));
  ExprRef made = make(std::move(term));
  if (isInPlace) {
    effects.push_back(made);
    return make(E::Name, formatted("effect {0}", effects.size()), {}, made->type);
  }
  return made->width > widestValue / 64 ? giveUp() : made;
}

} // namespace ckpt::translate
