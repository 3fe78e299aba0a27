#include "Translate/Checker.h"

#include "IR/Views.h"
#include "Support/Text.h"
#include "Translate/CheckExpressions.h"
#include "Translate/Types.h"

#include "llvm/Support/SaveAndRestore.h"

namespace ckpt::translate {
namespace {

using namespace syntax;
using T = Type::Kind;
using E = Expr::Kind;
using S = Statement::Kind;

bool mentions(const Statement &statement, StringRef variable) {
  bool found = false;
  auto look = [&](const Expr &expr) { found |= expr.is(E::Name, variable); };
  if (statement.value)
    visit(*statement.value, look);
  return found || !statement.body.empty() || !statement.otherwise.empty() ||
         (statement.target && !statement.target->is(E::Name));
}

/// The object whose method of that name it calls, or null.
const Expr *receiverOf(const ExprRef &expr, StringRef method) {
  bool isCall = expr && expr->is(E::Call) && expr->parts[0]->is(E::Attribute, method);
  return isCall ? expr->parts[0]->parts[0].get() : nullptr;
}

class BodyChecker {
public:
  BodyChecker(Checker &checker, const ScriptFunction &function, const Signature &signature)
      : checker(checker), function(function), signature(signature), expressions(checker) {}

  Expected<Block> run() {
    for (const Signature::Parameter &each : signature.parameters) {
      ++assignments[each.name];
      variables[each.name] = make(E::Name, each.name, {}, each.type);
    }
    visit(function.definition.body, [&](const Statement &each) {
      for (StringRef variable : namesBoundBy(each.target))
        ++assignments[variable];
    });
    Expected<Block> body = block(function.definition.body);
    return within(placeOf(function, expressions.line), std::move(body));
  }

private:
  using Variables = llvm::StringMap<ExprRef>;

  Expected<Block> block(const Block &statements) {
    Block checked;
    llvm::SaveAndRestore inner(expressions.out, &checked);
    TRY(append(statements));
    return checked;
  }

  Error append(ArrayRef<Statement> statements) {
    for (; !statements.empty() && !alwaysLeaves(*expressions.out);
         statements = statements.drop_front()) {
      expressions.line = statements[0].line;
      if (!defersConstruction(statements))
        TRY(statement(statements[0]));
    }
    return Error::success();
  }

  void emit(Statement statement) {
    statement.line = expressions.line;
    expressions.out->push_back(std::move(statement));
  }

  /// `x = C.__new__(C)` waits for `x.__init__(...)`, if nothing sees `x` in between.
  bool defersConstruction(ArrayRef<Statement> statements) {
    const Statement &first = statements[0];
    const Expr *made = receiverOf(first.value, "__new__");
    const ScriptClass *declared = made ? program.findClass(dottedName(*made)) : nullptr;
    if (!declared || !declared->is(ScriptClass::Kind::Plain) || !first.is(S::Assign) ||
        !first.target->is(E::Name))
      return false;
    constexpr size_t reach = 64;
    for (const Statement &later : statements.drop_front().take_front(reach))
      if (mentions(later, first.target->text)) {
        const Expr *object = receiverOf(later.value, "__init__");
        if (!object || !object->is(E::Name, first.target->text))
          return false;
        unfinished[object->text] = declared;
        return true;
      }
    return false;
  }

  Error statement(const Statement &s) {
    if (const Expr *object = receiverOf(s.value, "__init__");
        object && unfinished.contains(object->text)) {
      ExprRef made = TRY(expressions.construct(*unfinished[object->text], *s.value));
      unfinished.erase(object->text);
      TRY(assign(*object, made));
      return s.is(S::Assign) ? assign(*s.target, none()) : Error::success();
    }
    switch (s.kind) {
    case S::Assign:
      return s.value ? assignment(s) : Error::success();
    case S::Evaluate: {
      ExprRef value = TRY(expressions.value(*s.value));
      emit({value->is(E::Operator, "prim::RaiseException") ? S::Raise : S::Evaluate, nullptr,
            value});
      return Error::success();
    }
    case S::Return: {
      ExprRef value = TRY(expressions.operand(*s.value));
      TRY(expressions.expect(*signature.result, *value, "the result"));
      emit({S::Return, nullptr, value});
      return Error::success();
    }
    case S::If:
      return branch(s);
    case S::For:
    case S::While:
      return loop(s);
    case S::With:
      return with(s);
    case S::Def:
      closures[s.name] = &s;
      return Error::success();
    default:
      return fail("TorchScript does not write such a statement");
    }
  }

  Error assignment(const Statement &s) {
    if (auto called = program.functions.find(dottedName(*s.value));
        called != program.functions.end() && isSingle(*s.target)) {
      expressions.callees[s.target->text] = &called->second;
      return Error::success();
    }
    TypeRef declared = s.annotation ? TRY(typeOf(*s.annotation, program)) : nullptr;
    const ScriptClass *seenAs = declared ? program.findClass(declared->name) : nullptr;
    if (seenAs && seenAs->is(ScriptClass::Kind::Interface) && s.value->is(E::Subscript))
      return assign(*s.target, TRY(expressions.pickChild(*s.value, declared)));
    bool isFork = s.value->is(E::Call) && s.value->parts[0]->is(E::Name, "fork");
    ExprRef value = TRY(isFork ? fork(*s.value) : expressions.value(*s.value));
    if (declared) {
      if (!value->isDisplay() || !value->parts.empty())
        TRY(expressions.expect(*declared, *value, "the value"));
      value = withType(value, declared);
    }
    return assign(*s.target, value);
  }

  /// The forked function runs at once, and its result stands for the future.
  Expected<ExprRef> fork(const Expr &call) {
    const Statement *closure = closures.lookup(call.parts.back()->text);
    if (!closure || closure->body.empty() || !closure->body.back().is(S::Return))
      return fail("fork is not given a function");
    closures.erase(closure->name);
    TRY(append(ArrayRef(closure->body).drop_back()));
    ExprRef result = TRY(expressions.value(*closure->body.back().value));
    return withType(result, Type::make(T::Future, {result->type}));
  }

  bool isSingle(const Expr &expr) const {
    return expr.is(E::Name) && assignments.lookup(expr.text) <= 1;
  }

  /// Whether it can take the place of a variable: it never changes, and is no new list each time.
  bool isLasting(const Expr &value) const {
    return value.is(E::Name)
               ? isSingle(value)
               : isOperand(value) && !value.isDisplay() && value.width < 400 &&
                     llvm::all_of(value.parts, [&](auto &part) { return isLasting(*part); });
  }

  Expected<ExprRef> bind(const Expr &target, const TypeRef &type) {
    if (!target.is(E::Name) || (function.owner && target.text == signature.parameters[0].name))
      return fail("this cannot be assigned to");
    return variables[target.text] = make(E::Name, target.text, {}, type);
  }

  Error assign(const Expr &target, const ExprRef &value) {
    if (isSingle(target) && (value->isScalar() || isLasting(*value))) {
      variables[target.text] = value;
    } else if (target.is(E::Attribute)) {
      ExprRef held = expressions.named(value), place = TRY(expressions.value(target));
      if (!place->is(E::Attribute) || place->isStable)
        return fail("the attribute {0} cannot be assigned to", quote(target.text));
      TRY(expressions.expect(*place->type, *held, "the attribute " + target.text));
      emit(syntax::assignment(place, held));
    } else if (target.is(E::Tuple)) {
      TypeRef whole = withoutNone(value->type);
      if (whole->is(T::Tuple) ? whole->parts.size() != target.parts.size()
                              : !whole->is(T::List) && !whole->is(T::Unknown))
        return fail("{0} cannot be unpacked into {1} variables", quote(whole->text()),
                    target.parts.size());
      Exprs names;
      for (auto [at, part] : llvm::enumerate(target.parts))
        names.push_back(TRY(
            bind(*part, whole->is(T::Unknown) ? whole : whole->parts[at % whole->parts.size()])));
      emit(syntax::assignment(make(E::Tuple, "", names), value));
    } else {
      emit(syntax::assignment(TRY(bind(target, value->type)), value));
    }
    return Error::success();
  }

  Expected<Variables> snapshot() {
    TRY(checker.graph.budget.spend(variables.size() / 4, "the variables of its code"));
    return variables;
  }

  Error branch(const Statement &s) {
    Statement checked{S::If, nullptr, TRY(expressions.operand(*s.value))};
    TRY(expressions.expect(*Type::make(T::Bool), *checked.value, "a condition"));
    Variables other = TRY(snapshot());
    checked.body = TRY(block(s.body));
    std::swap(variables, other);
    checked.otherwise = TRY(block(s.otherwise));
    if (alwaysLeaves(checked.otherwise)) {
      variables = std::move(other);
    } else if (!alwaysLeaves(checked.body)) {
      for (auto &[name, known] : variables)
        if (ExprRef theirs = other.lookup(name); known && theirs != known)
          known =
              theirs ? make(E::Name, name, {}, Type::either(known->type, theirs->type)) : nullptr;
    }
    expressions.line = s.line;
    emit(std::move(checked));
    return Error::success();
  }

  Error loop(const Statement &s) {
    Statement checked{s.kind};
    llvm::SaveAndRestore inner(loops, loops + 1);
    if (loops > limits::scriptLoops)
      return fail("loops are nested more than {0} deep", limits::scriptLoops);
    if (s.is(S::While) && (s.value->is(E::Name) || s.value->is(E::Bool)))
      checked.value = TRY(expressions.operand(*s.value));
    else if (s.is(S::For) && s.value->is(E::Call) && s.value->parts.size() == 2 &&
             s.value->parts[0]->is(E::Name, "range"))
      checked.value = call(global("range"), {TRY(expressions.operand(*s.value->parts[1]))});
    else
      return fail("TorchScript does not write such a loop");
    Variables before = TRY(snapshot());
    if (s.is(S::For))
      checked.target = TRY(bind(*s.target, Type::make(T::Int)));
    checked.body = TRY(block(s.body));
    expressions.line = s.line;
    for (auto &[name, known] : before)
      if (ExprRef after = variables.lookup(name); known && after && after != known)
        TRY(expressions.expect(*known->type, *after, "at the end of the loop, " + name));
    variables = std::move(before);
    emit(std::move(checked));
    return Error::success();
  }

  Error with(const Statement &s) {
    Statement checked{S::With, nullptr, TRY(expressions.operand(*s.value))};
    llvm::SaveAndRestore inner(loops, loops + 1);
    const ScriptClass *manager = expressions.classOf(*checked.value);
    const ScriptFunction *enter = manager ? manager->method("__enter__") : nullptr;
    const ScriptFunction *exit = manager ? manager->method("__exit__") : nullptr;
    // In Python, a result of `__exit__` could swallow an exception.
    if (!enter || !exit || !TRY(checker.signatureOf(*exit))->result->is(T::None) ||
        loops > limits::scriptLoops)
      return fail("this `with` has no form in Python");
    if (s.target)
      checked.target = TRY(bind(*s.target, TRY(checker.signatureOf(*enter))->result));
    checked.body = TRY(block(s.body));
    emit(std::move(checked));
    return Error::success();
  }

  Checker &checker;
  const ScriptProgram &program = checker.program;
  const ScriptFunction &function;
  const Signature &signature;
  ExpressionChecker expressions;
  Variables &variables = expressions.variables;
  llvm::StringMap<unsigned> assignments;
  llvm::StringMap<const Statement *> closures;
  llvm::StringMap<const ScriptClass *> unfinished;
  unsigned loops = 0;
};

Expected<Signature> readSignature(Checker &checker, const ScriptFunction &function) {
  const Statement &definition = function.definition;
  Signature signature;
  llvm::StringSet<> names;
  if (function.owner && definition.parameters.empty())
    return fail("a method lacks `self`");
  for (const Parameter &each : definition.parameters) {
    if (!names.insert(each.name).second || !isPlainName(each.name) || each.isStarred)
      return fail("a parameter cannot be called {0}", quote(each.name));
    bool isSelf = function.owner && signature.parameters.empty();
    TypeRef type = isSelf            ? TRY(typeOf(*function.owner, checker.program))
                   : each.annotation ? TRY(typeOf(*each.annotation, checker.program))
                                     : Type::make(T::Tensor);
    ExprRef fallback = each.fallback ? TRY(checker.checkConstant(*each.fallback)) : nullptr;
    if (fallback && !mentionsClass(*type))
      fallback = withType(fallback, fallback->is(E::None) ? fallback->type : withoutNone(type));
    else if (fallback)
      TRY(ExpressionChecker(checker).expect(*type, *fallback, "the default of " + each.name));
    signature.parameters.push_back({each.name, type, fallback});
  }
  signature.result = definition.annotation ? TRY(typeOf(*definition.annotation, checker.program))
                                           : Type::make(T::Unknown);
  return signature;
}

} // namespace

Checker::Checker(Graph &graph, const ScriptProgram &program, Overloads &overloads, Rulebook &rules)
    : graph(graph), program(program), overloads(overloads), rules(rules) {
  auto scan = [&](const ScriptFunction &function) {
    visit(function.definition.body, [&](const Statement &each) {
      if (each.target && each.target->is(E::Attribute))
        assigned.insert(each.target->text);
    });
  };
  for (const ScriptFunction &function : llvm::make_second_range(program.functions))
    scan(function);
  for (const ScriptClass &declared : llvm::make_second_range(program.classes))
    for (const auto &method : llvm::make_second_range(declared.methods))
      scan(*method);
}

Expected<const Signature *> Checker::signatureOf(const ScriptFunction &function) {
  if (auto known = signatures.find(&function); known != signatures.end())
    return &known->second;
  Signature read =
      TRY(within(placeOf(function, function.definition.line), readSignature(*this, function)));
  return &(signatures[&function] = std::move(read));
}

Expected<const Block *> Checker::bodyOf(const ScriptFunction &function) {
  const Signature &signature = *TRY(signatureOf(function));
  auto [known, isNew] = bodies.try_emplace(&function);
  Body &body = known->second;
  if (isNew)
    if (Error error = BodyChecker(*this, function, signature).run().moveInto(body.block))
      body.mistake = llvm::toString(std::move(error));
  if (!body.mistake.empty())
    return fail("{0}", body.mistake);
  return &body.block;
}

Expected<ExprRef> Checker::checkConstant(const Expr &expr) {
  bool callsCode = false;
  visit(expr, [&](const Expr &part) {
    callsCode |= part.is(E::Call) &&
                 !llvm::is_contained({"torch.device", "annotate"}, dottedName(*part.parts[0])) &&
                 !program.findClass(dottedName(*part.parts[0]));
  });
  Block calls;
  ExpressionChecker expressions(*this);
  expressions.out = &calls;
  llvm::SaveAndRestore inner(constantDepth, constantDepth + 1);
  ExprRef checked = callsCode || constantDepth > 1 ? nullptr : TRY(expressions.value(expr));
  if (!checked || !calls.empty())
    return fail("this is not a constant");
  return checked;
}

ExprRef Checker::constantFor(Value *value) {
  TypeRef type;
  if (isTensorLike(value))
    type = Type::make(T::Tensor);
  else if (isPackedObject(value))
    type = Type::named(classOf(value)->fullName());
  else if (classOf(value) && program.findClass(classOf(value)->fullName()))
    type = Type::make(T::Class, {}, classOf(value)->fullName());
  else if (asCallOf(value, "torch", "device"))
    type = Type::make(T::Device);
  if (!type)
    return nullptr;
  auto [known, isNew] = positions.try_emplace(value, constants.size());
  if (isNew)
    constants.push_back(value);
  return make({.kind = E::Constant, .type = type, .integer = static_cast<int64_t>(known->second)});
}

std::string placeOf(const ScriptFunction &function, unsigned line) {
  return formatted("record {0}: line {1}", quote(function.record), line);
}

} // namespace ckpt::translate
