#include "Translate/Simplify.h"

namespace ckpt::translate {
namespace {

using namespace syntax;
using E = Expr::Kind;
using Bindings = std::array<ExprRef, 26>;

bool isVariable(const Expr &pattern) {
  return pattern.is(E::Name) && pattern.text.size() == 1 && pattern.text[0] >= 'a';
}

bool matches(const Expr &pattern, const ExprRef &expr, Bindings &bindings) {
  if (isVariable(pattern)) {
    char letter = pattern.text[0];
    bindings[letter - 'a'] = expr;
    if (letter == 'i' || letter == 'j' || letter == 't')
      return expr->hasType(letter == 't' ? Type::Kind::Tensor : Type::Kind::Int);
    return letter != 'c' || expr->isScalar();
  }
  if (pattern.is(E::Name))
    return expr->is(E::Global, pattern.text);
  if (pattern.isScalar())
    return areSame(pattern, *expr);
  return pattern.kind == expr->kind && pattern.text == expr->text &&
         llvm::equal(pattern.parts, expr->parts,
                     [&](auto &a, auto &b) { return matches(*a, b, bindings); });
}

ExprRef instantiate(const ExprRef &pattern, const Bindings &bindings, Rulebook &rules);

/// A function or a method of torch takes a tuple or a `torch.Size` wherever it takes a list.
ExprRef withBareSequences(const ExprRef &call) {
  const Expr &callee = *call->parts[0], *root = &callee;
  while (root->is(E::Attribute))
    root = root->parts[0].get();
  if (!callee.is(E::Attribute) || !(callee.parts[0]->hasType(Type::Kind::Tensor) ||
                                    root->is(E::Global, "torch") || root->is(E::Global, "F")))
    return call;
  Exprs parts = call->parts;
  for (ExprRef &part : parts)
    if (isCallOf(*part, "as_list"))
      part = part->parts[1];
    else if (part->is(E::Keyword) && isCallOf(*part->parts[0], "as_list"))
      part = keyword(part->text, part->parts[0]->parts[1]);
  return withParts(call, parts);
}

/// Its parts are simple already.
ExprRef simplifyWhole(const ExprRef &expr, Rulebook &rules) {
  if (expr->parts.empty())
    return expr;
  // A match overwrites all that its rule reads, so what failed ones have bound can stay.
  Bindings bindings;
  for (const Statement &rule : rules.rulesFor("::"))
    if (rule.target->kind == expr->kind && matches(*rule.target, expr, bindings)) {
      ExprRef simpler = instantiate(rule.value, bindings, rules);
      return expr->type ? withType(simpler, expr->type) : simpler;
    }
  return expr->is(E::Call) ? withBareSequences(expr) : expr;
}

ExprRef instantiate(const ExprRef &pattern, const Bindings &bindings, Rulebook &rules) {
  if (pattern->is(E::Name))
    return isVariable(*pattern) ? bindings[pattern->text[0] - 'a'] : global(pattern->text);
  Exprs parts;
  for (const ExprRef &part : pattern->parts)
    parts.push_back(instantiate(part, bindings, rules));
  return simplifyWhole(withParts(pattern, parts), rules);
}

} // namespace

ExprRef simplify(const ExprRef &expr, Rulebook &rules) {
  return rewrite(expr, [&](const ExprRef &each) { return simplifyWhole(each, rules); });
}

void simplify(Statement &statement, Rulebook &rules) {
  if (statement.value)
    statement.value = simplify(statement.value, rules);
  if (!statement.target)
    return;
  if (statement.target->is(E::Tuple) &&
      (isCallOf(*statement.value, "as_list") || isCallOf(*statement.value, "as_tuple")))
    statement.value = statement.value->parts[1];
  // The target itself is not read.
  Exprs parts = statement.target->parts;
  for (ExprRef &part : parts)
    part = simplify(part, rules);
  statement.target = withParts(statement.target, parts);
}

bool isConversion(const Expr &expr) {
  if (!expr.is(E::Call) || expr.parts.size() != 2)
    return false;
  return isCallOf(expr, "as_list") || isCallOf(expr, "dtype_number") ||
         isCallOf(expr, "layout_number") ||
         (expr.parts[0]->is(E::Attribute, "tensor") &&
          expr.parts[0]->parts[0]->is(E::Global, "torch") &&
          expr.parts[1]->hasType(Type::Kind::Int));
}

ExprRef spellConversions(const ExprRef &expr) {
  return rewrite(expr, [](const ExprRef &each) {
    bool isOne = each->is(E::Global, "as_list") || each->is(E::Global, "as_tuple");
    return isOne ? global(each->text.substr(3)) : each;
  });
}

} // namespace ckpt::translate
