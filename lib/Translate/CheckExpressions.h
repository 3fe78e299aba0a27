// The part of the checker that types expressions.
#pragma once

#include "Translate/Checker.h"

namespace ckpt::translate {

class ExpressionChecker {
public:
  explicit ExpressionChecker(Checker &checker) : checker(checker) {}

  /// Type-checks `expr`. Calls among its subexpressions are first appended to `out` as assignments.
  Expected<syntax::ExprRef> value(const syntax::Expr &expr);
  /// Like `value`, but if `expr` itself is a call, it is assigned to a temporary too.
  Expected<syntax::ExprRef> operand(const syntax::Expr &expr);
  syntax::ExprRef named(const syntax::ExprRef &checked);
  Error expect(const syntax::Type &wanted, const syntax::Expr &given, const Twine &what) const;
  /// Turns a call of a class's `__init__` into a call of the class.
  Expected<syntax::ExprRef> construct(const ScriptClass &declared, const syntax::Expr &init);
  /// The child that a key picks from a container of modules, seen through an interface.
  Expected<syntax::ExprRef> pickChild(const syntax::Expr &subscript, const syntax::TypeRef &wanted);
  /// The class of a value, or null.
  const ScriptClass *classOf(const syntax::Expr &checked) const;

  /// What each variable stands for: itself with its type, or the value that it always has.
  llvm::StringMap<syntax::ExprRef> variables;
  /// The variables that only name a function.
  llvm::StringMap<const ScriptFunction *> callees;
  syntax::Block *out = nullptr;
  unsigned line = 0;

private:
  using Result = Expected<syntax::ExprRef>;

  Result dispatch(const syntax::Expr &expr);
  Expected<syntax::Exprs> operands(ArrayRef<syntax::ExprRef> exprs);
  Result variable(StringRef name);
  Result constant(StringRef name);
  Result attribute(const syntax::Expr &expr);
  Result member(const syntax::ExprRef &object, StringRef name);
  Result subscript(const syntax::Expr &expr);
  Result call(const syntax::Expr &expr);
  Result builtIn(StringRef name, ArrayRef<syntax::ExprRef> arguments);
  Result method(const syntax::ExprRef &object, StringRef name, ArrayRef<syntax::ExprRef> arguments);
  Result apply(const ScriptFunction &function, syntax::Exprs arguments);
  Result callOperator(const std::string &name, const syntax::Exprs &arguments);
  Result cast(const syntax::ExprRef &value, const syntax::TypeRef &wanted);
  Result isInstance(const syntax::ExprRef &value, const syntax::ExprRef &classes);

  Checker &checker;
  const ScriptProgram &program = checker.program;
  size_t temporaries = 0;
};

/// Whether evaluating `checked` has no side effects, and its value depends only on its variables.
bool isOperand(const syntax::Expr &checked);

} // namespace ckpt::translate
