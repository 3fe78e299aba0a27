// Evaluates the expressions of a checked program.
#pragma once

#include "Rules/KeyPattern.h"
#include "Rules/Terms.h"
#include "Rules/Workspace.h"

namespace ckpt {

class Evaluator {
public:
  Evaluator(Workspace &workspace, const Program &program)
      : workspace(workspace), graph(workspace.graph), program(program), terms(graph, program),
        work(graph.budget) {}

  /// Unbinds, when it ends, the names that were bound while it lived.
  class Scope {
  public:
    explicit Scope(Evaluator &evaluator)
        : variables(evaluator.variables), start(variables.size()) {}
    Scope(const Scope &) = delete;
    Scope &operator=(const Scope &) = delete;
    ~Scope() { variables.truncate(start); }

  private:
    SmallVectorImpl<std::pair<String *, Value *>> &variables;
    size_t start;
  };

  const Term &term(const Syntax &syntax) { return terms.of(syntax); }

  void bind(String *name, Value *value) { variables.emplace_back(name, value); }
  void bind(StringRef name, Value *value) { bind(graph.text(name), value); }
  void bind(const Captures &captures);
  /// The values of those names in a pattern that are variables, and so are not free to capture.
  Captures boundIn(const KeyPattern &pattern) const;

  Expected<Value *> evaluate(const Term &expression) {
    ++steps;
    if (expression.constant)
      return expression.constant;
    return expression.kind == SyntaxKind::Name ? lookup(expression.name) : compute(expression);
  }
  /// A condition that is absent holds.
  Expected<bool> holds(const Term &condition);
  Expected<StringRef> text(const Term &expression);
  /// Nothing, for an expression that is absent.
  Expected<std::optional<int64_t>> integer(const Term &expression);
  Expected<SmallVector<Value *>> elements(const Term &expression);
  /// A place under one that is missing has no owner.
  Expected<Place> place(const Term &expression);

  /// True only if `condition` is false for every value of `variable`, since it asks for an
  /// attribute that nothing in the graph has.
  bool cannotHold(const Term &condition, String *variable);

  /// Whether an instance or a class belongs to a ClassSet. `guess` is set if that rests on a guess.
  Expected<bool> belongs(Value *value, const Syntax &classSet, const fb::Class **guess = nullptr);
  /// The same for a class, where its name settles it for all its instances.
  std::optional<bool> classBelongs(Global &name, const Syntax &classSet);

private:
  Value *lookup(String *name) const;
  Expected<Value *> compute(const Term &expression);
  Expected<SmallVector<Value *>> evaluateParts(const Term &expression);
  const Term &definitionOf(const Term &call);
  Expected<Value *> call(const Term &expression);
  Expected<Value *> operate(const Term &expression);
  Error map(const Term &mapping, unsigned loop, List &results);
  Expected<Value *> charged(Expected<Value *> result, ArrayRef<Value *> inputs);
  Error chargeSteps();
  Expected<const fb::Class *> guessBase(Value *instance);
  ArrayRef<std::string> patternsOf(const Syntax &classSet);

  Workspace &workspace;
  Graph &graph;
  const Program &program;
  Terms terms;
  SmallVector<std::pair<String *, Value *>> variables;
  llvm::DenseMap<const Syntax *, SmallVector<std::string, 0>> patterns;
  llvm::DenseMap<std::pair<const Syntax *, Global *>, std::optional<bool>> memberships;
  llvm::DenseMap<const Program *, std::unique_ptr<Evaluator>> guessers;
  /// A pass may do as much again as the file has left to spend.
  Budget work;
  uint64_t steps = 0, stepsCharged = 0;
  unsigned depth = 0;
};

} // namespace ckpt
