#include "Syntax/Tree.h"

#include "llvm/ADT/StringExtras.h"
#include "llvm/Support/MathExtras.h"

#include <bit>

namespace ckpt::syntax {

using E = Expr::Kind;
using S = Statement::Kind;

bool Expr::isLiteral() const {
  return isScalar() ||
         (isDisplay() && llvm::all_of(parts, [](auto &part) { return part->isLiteral(); }));
}

ExprRef make(Expr expr) {
  expr.width = expr.text.size() + (expr.isScalar() ? 2 : 0);
  for (const ExprRef &part : expr.parts)
    expr.width = llvm::SaturatingAdd(expr.width, part->width, uint64_t{2});
  return std::make_shared<Expr>(std::move(expr));
}

ExprRef withParts(const ExprRef &expr, Exprs parts) {
  if (parts == expr->parts)
    return expr;
  Expr copy = *expr;
  copy.parts = std::move(parts);
  return make(std::move(copy));
}

ExprRef withType(const ExprRef &expr, TypeRef type) {
  Expr copy = *expr;
  copy.type = std::move(type);
  return make(std::move(copy));
}

ExprRef none() { return make({.kind = E::None, .type = Type::make(Type::Kind::None)}); }
ExprRef boolean(bool value) {
  return make({.kind = E::Bool, .type = Type::make(Type::Kind::Bool), .integer = value});
}
ExprRef integer(int64_t value) {
  return make({.kind = E::Int, .type = Type::make(Type::Kind::Int), .integer = value});
}
ExprRef real(double value) {
  return make({.kind = E::Float, .type = Type::make(Type::Kind::Float), .real = value});
}
ExprRef text(StringRef value) { return make(E::Text, value, {}, Type::make(Type::Kind::Text)); }

ExprRef attribute(ExprRef object, StringRef name, bool isStable) {
  return make({.kind = E::Attribute,
               .text = name.str(),
               .parts = {std::move(object)},
               .isStable = isStable});
}

ExprRef call(ExprRef callee, Exprs arguments) {
  arguments.insert(arguments.begin(), std::move(callee));
  return make(E::Call, "", std::move(arguments));
}

std::string dottedName(const Expr &expr) {
  if (expr.is(E::Name) || expr.is(E::Global))
    return expr.text;
  std::string owner = expr.is(E::Attribute) ? dottedName(*expr.parts[0]) : "";
  return owner.empty() ? "" : owner + "." + expr.text;
}

bool isCallOf(const Expr &expr, StringRef callee) {
  return expr.is(E::Call) && expr.parts[0]->is(E::Global, callee);
}

bool areSame(const Expr &left, const Expr &right) {
  return left.kind == right.kind && left.text == right.text && left.integer == right.integer &&
         std::bit_cast<uint64_t>(left.real) == std::bit_cast<uint64_t>(right.real) &&
         llvm::equal(left.parts, right.parts, [](auto &a, auto &b) { return areSame(*a, *b); });
}

void visit(const Expr &expr, function_ref<void(const Expr &)> visitor) {
  visitor(expr);
  for (const ExprRef &part : expr.parts)
    visit(*part, visitor);
}

ExprRef rewrite(const ExprRef &expr, function_ref<ExprRef(const ExprRef &)> change) {
  Exprs parts = expr->parts;
  for (ExprRef &part : parts)
    part = rewrite(part, change);
  return change(withParts(expr, std::move(parts)));
}

bool isPlainName(StringRef text) {
  constexpr StringRef keywords[] = {
      "False", "None",     "True",  "and",    "as",   "assert", "async",  "await",    "break",
      "class", "continue", "def",   "del",    "elif", "else",   "except", "finally",  "for",
      "from",  "global",   "if",    "import", "in",   "is",     "lambda", "nonlocal", "not",
      "or",    "pass",     "raise", "return", "try",  "while",  "with",   "yield"};
  return !text.empty() && !llvm::isDigit(text[0]) && !text.starts_with("__") &&
         llvm::all_of(text, [](char c) { return llvm::isAlnum(c) || c == '_'; }) &&
         !llvm::is_contained(keywords, text);
}

void visit(const Block &block, function_ref<void(const Statement &)> visitor) {
  for (const Statement &statement : block) {
    visitor(statement);
    visit(statement.body, visitor);
    visit(statement.otherwise, visitor);
  }
}

void visit(Block &block, function_ref<void(Statement &)> visitor) {
  for (Statement &statement : block) {
    visitor(statement);
    visit(statement.body, visitor);
    visit(statement.otherwise, visitor);
  }
}

void visitExpressions(const Block &block, function_ref<void(const Expr &)> visitor) {
  visit(block, [&](const Statement &statement) {
    for (const ExprRef &expr : {statement.value, statement.target})
      if (expr)
        visit(*expr, visitor);
  });
}

SmallVector<StringRef, 2> namesBoundBy(const ExprRef &target) {
  SmallVector<StringRef, 2> names;
  if (target)
    for (const ExprRef &part : target->is(E::Tuple) ? ArrayRef(target->parts) : ArrayRef(target))
      if (part->is(E::Name))
        names.push_back(part->text);
  return names;
}

bool alwaysLeaves(const Block &block) {
  if (block.empty())
    return false;
  const Statement &last = block.back();
  return last.is(S::Return) || last.is(S::Raise) ||
         (last.is(S::If) && alwaysLeaves(last.body) && alwaysLeaves(last.otherwise));
}

} // namespace ckpt::syntax
