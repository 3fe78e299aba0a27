// The statements and expressions. LowerDefinitions.cpp has the functions and classes around them.
#include "Translate/Lowering.h"

#include "Translate/Simulation.h"

namespace ckpt::translate {

using namespace syntax;
using T = Type::Kind;
using E = Expr::Kind;
using S = Statement::Kind;

Statement setAttribute(const ExprRef &object, StringRef name, const ExprRef &value) {
  return isPlainName(name) ? assignment(attribute(object, name, /*isStable=*/false), value)
                           : evaluation(call(global("setattr"), {object, text(name), value}));
}

const ScriptClass *Lowering::classOf(const Expr &checked) const {
  return checked.type ? program.findClass(withoutNone(checked.type)->name) : nullptr;
}

ExprRef Lowering::member(const ExprRef &object, const ScriptClass *owner, StringRef name) const {
  if (int64_t position = 0; layers.lookup(owner).isIndexed && !name.getAsInteger(10, position))
    return make({.kind = E::Subscript, .parts = {object, integer(position)}, .isStable = true});
  return isPlainName(name) ? attribute(object, name)
                           : call(global("getattr"), {object, text(name)});
}

Expected<Block> Lowering::lowerBlock(const Block &block, const ScriptFunction &function) {
  Block out;
  for (const Statement &each : block) {
    if (Error error = lowerStatement(each, out)) {
      // The place of a mistake inside a callee is the one to name.
      std::string message = llvm::toString(std::move(error));
      return fail("{0}", message.starts_with("record ")
                             ? message
                             : placeOf(function, each.line) + ": " + message);
    }
    if (each.kind >= S::If) {
      out.back().body = TRY(lowerBlock(each.body, function));
      out.back().otherwise = TRY(lowerBlock(each.otherwise, function));
    }
  }
  return out;
}

Statement Lowering::store(const Expr &place, const ExprRef &object, const Expr &checked,
                          const ExprRef &value) const {
  const ScriptClass &owner = *classOf(*place.parts[0]);
  const ScriptClass *source = checked.is(E::Attribute) ? classOf(*checked.parts[0]) : nullptr;
  // nn.Module takes only a Parameter for a parameter, and makes one of whatever is given one.
  bool isParameter = owner.parameters.contains(place.text);
  if (!isParameter &&
      !(owner.is(ScriptClass::Kind::Module) && source &&
        source->parameters.contains(checked.text) && withoutNone(place.type)->is(T::Tensor)))
    return setAttribute(object, place.text, value);
  return assignment(
      make(E::Subscript, "",
           {attribute(object, isParameter ? "_parameters" : "_buffers"), text(place.text)}),
      value);
}

Error Lowering::lowerStatement(const Statement &s, Block &out) {
  ExprRef value = TRY(lower(s.value));
  if (s.target && s.target->is(E::Attribute)) {
    out.push_back(store(*s.target, TRY(lower(s.target->parts[0])), *s.value, value));
    return Error::success();
  }
  // An operator that edits a list gives that list back, where Python's methods give None.
  const Schema *schema = s.value->schema;
  bool givesList = schema && schema->returnsWritten &&
                   (s.value->hasType(T::List) || s.value->hasType(T::Dict)) &&
                   !schema->arguments.empty() && schema->arguments[0].isWritten;
  if (value->is(E::Call) && value->parts[0]->is(E::Attribute, "__setitem__") &&
      s.value->is(E::Operator)) {
    out.push_back(assignment(make(E::Subscript, "", {value->parts[0]->parts[0], value->parts[1]}),
                             value->parts[2]));
    value = none();
  } else if (givesList) {
    out.push_back(evaluation(value));
  }
  out.push_back({s.kind, s.target, givesList ? TRY(lower(s.value->parts[0])) : value});
  return Error::success();
}

/// With these arguments, a function of torch's own may come to one operator and no checks.
ExprRef Lowering::inlined(const ExprRef &expr) {
  auto function = program.functions.find(expr->text);
  if (!expr->is(E::Apply) || function == program.functions.end() ||
      !expr->text.starts_with("__torch__.torch."))
    return expr;
  Exprs symbols;
  for (const ExprRef &each : expr->parts)
    symbols.push_back(each->isScalar() || (each->isLiteral() && each->width < 64)
                          ? rewrite(each, [](const ExprRef &part) { return make(*part); })
                          : make({.kind = E::Name,
                                  .text = "%",
                                  .type = each->type,
                                  .integer = std::ssize(symbols)}));
  Simulation simulation(checker, phrases.target.version);
  ExprRef result = simulation.call(function->second, symbols);
  if (simulation.effects.size() == 1 && result->is(E::Name, "effect 1"))
    result = simulation.effects[0];
  else if (!simulation.effects.empty())
    return expr;
  if (simulation.state != Simulation::State::Running || simulation.hasChecks || !result->schema ||
      !llvm::all_of(result->parts, [](const ExprRef &part) {
        return part->isLiteral() || part->is(E::Name, "%");
      }))
    return expr;
  Exprs arguments;
  for (const ExprRef &part : result->parts)
    arguments.push_back(part->isLiteral() ? part : expr->parts[part->integer]);
  return make({.kind = E::Operator,
               .text = result->schema->name,
               .parts = arguments,
               .type = expr->type,
               .schema = result->schema});
}

ExprRef Lowering::constantIn(const Expr &constant) {
  Value *value = checker.constantAt(constant.integer);
  if (!current.module) {
    sharedConstants[constant.integer] = value;
    return make({.kind = E::Subscript,
                 .parts = {global("CONSTANTS"), integer(constant.integer)},
                 .isStable = true});
  }
  auto &known = current.module->constants;
  auto found = llvm::find_if(known, [&](const auto &each) { return each.second == value; });
  if (found == known.end()) {
    std::string name = "constant" + std::to_string(known.size());
    while (current.declared->field(name) || current.declared->method(name))
      name += "_";
    found = known.emplace(known.end(), name, value);
  }
  return attribute(name(current.self), found->first);
}

Expected<ExprRef> Lowering::lowerCall(const Expr &checked, Exprs arguments) {
  if (checked.is(E::Apply))
    return call(TRY(globalFor(checked.text)), arguments);
  const ScriptClass &owner = *classOf(*checked.parts[0]);
  const Signature &signature = *TRY(checker.signatureOf(*owner.method(checked.text)));
  // Each class behind an interface has defaults of its own.
  while (!owner.is(ScriptClass::Kind::Interface) &&
         signature.parameters[arguments.size() - 1].fallback && arguments.size() > 1 &&
         areSame(*signature.parameters[arguments.size() - 1].fallback, *arguments.back()))
    arguments.pop_back();
  ExprRef object = arguments[0];
  arguments.erase(arguments.begin());
  if (layers.contains(&owner))
    return checked.text == "__len__" ? call(global("len"), {object}) : call(object, arguments);
  // The archive calls a child's hooks itself.
  if (checked.text == "forward" && owner.is(ScriptClass::Kind::Module) && owner.hooks.empty() &&
      owner.preHooks.empty() && !object->is(E::Name, current.self))
    return call(object, arguments);
  return call(attribute(object, methodName(owner, checked.text)), arguments);
}

Expected<ExprRef> Lowering::lower(const ExprRef &given) {
  ExprRef expr = inlined(given), result;
  Exprs parts;
  for (const ExprRef &part : expr->parts)
    parts.push_back(TRY(lower(part)));
  if (expr->is(E::Operator))
    return phrases.say(*withParts(expr, parts));
  if (expr->is(E::Invoke) || expr->is(E::Apply))
    result = TRY(lowerCall(*expr, parts));
  else if (expr->is(E::Constant))
    result = constantIn(*expr);
  else if (expr->is(E::Global) && expr->text.starts_with("__torch__"))
    result = TRY(globalFor(expr->text));
  else if (expr->is(E::Attribute) && classOf(*expr->parts[0]))
    result = member(parts[0], classOf(*expr->parts[0]), expr->text);
  else
    return withParts(expr, parts);
  Expr made = *result;
  made.type = expr->type;
  made.isStable = expr->isStable || expr->is(E::Constant);
  return make(std::move(made));
}

} // namespace ckpt::translate
