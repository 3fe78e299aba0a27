// Runs code on values that are known only in part, to learn which operators it calls on what.
#pragma once

#include "Support/Version.h"
#include "Translate/Checker.h"

namespace ckpt::translate {

/// Runs both checked functions of the archive and unchecked code of the rules. A value is a
/// literal, a symbol, or an Operator on values. A branch that only raises is assumed not to be
/// taken.
class Simulation {
public:
  enum class State : uint8_t { Running, Returned, Raised, Stuck };
  using Scope = llvm::StringMap<syntax::ExprRef>;
  /// Gives an attribute of `self`, or null.
  using Attributes = function_ref<syntax::ExprRef(StringRef name)>;

  Simulation(Checker &checker, Version target, Attributes attributeOf = nullptr)
      : checker(checker), target(target), attributeOf(attributeOf) {}

  syntax::ExprRef call(const ScriptFunction &function, const syntax::Exprs &arguments);
  /// For a function of the rules.
  syntax::ExprRef call(const syntax::Statement &definition, const syntax::Exprs &arguments);
  syntax::ExprRef evaluate(const syntax::Expr &expr, Scope &scope);
  void run(const syntax::Block &block, Scope &scope);

  static syntax::ExprRef self() { return syntax::name("self"); }
  /// A tensor with so many dimensions, whose sizes are symbols unless they are given.
  static syntax::ExprRef tensor(StringRef name, size_t rank, ArrayRef<int64_t> shape = {});

  State state = State::Running;
  /// What the code of the rules sees beside its own variables.
  Scope globals;
  /// The calls that change something, in their order.
  syntax::Exprs effects;
  /// Whether a branch that raises or warns was passed over, and whether an input's rank was asked.
  bool hasChecks = false, askedForRank = false;

private:
  syntax::ExprRef giveUp(State why = State::Stuck);
  syntax::ExprRef enter(const syntax::Block &body, Scope scope);
  void assign(const syntax::Expr &target, const syntax::ExprRef &value, Scope &scope);
  void branch(const syntax::Statement &statement, Scope &scope);
  void loop(const syntax::Statement &statement, Scope &scope);
  syntax::ExprRef lookUp(StringRef name, Scope &scope);
  syntax::ExprRef callInRules(const syntax::Expr &expr, Scope &scope);
  syntax::ExprRef invoke(const ScriptClass *declared, StringRef method,
                         const syntax::Exprs &arguments);
  syntax::ExprRef apply(StringRef name, const syntax::Exprs &arguments,
                        const syntax::Expr *original = nullptr);
  syntax::ExprRef shapeOf(StringRef name, const syntax::Exprs &arguments);

  Checker &checker;
  Version target;
  Attributes attributeOf;
  /// The attributes of `self` that the code has assigned.
  Scope assigned;
  syntax::ExprRef result;
  unsigned steps = 0, depth = 0, listEdits = 0;
};

/// The value of an operator on literals and displays, or null. `name` lacks its namespace.
syntax::ExprRef fold(StringRef name, const syntax::Exprs &arguments);
/// Python's `==` on literals, except that a list equals a tuple.
bool areEqualLiterals(const syntax::Expr &left, const syntax::Expr &right);

} // namespace ckpt::translate
