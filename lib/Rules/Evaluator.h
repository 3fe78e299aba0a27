// Evaluates the expressions of a checked program.
#pragma once

#include "Rules/KeyPattern.h"
#include "Rules/Workspace.h"

namespace ckpt {

class Evaluator {
public:
  Evaluator(Workspace &workspace, const Program &program)
      : workspace(workspace), graph(workspace.graph), program(program), work(graph.budget) {}

  /// Unbinds, when it ends, the names that were bound while it lived.
  class Scope {
  public:
    explicit Scope(Evaluator &evaluator)
        : variables(evaluator.variables), start(variables.size()) {}
    Scope(const Scope &) = delete;
    Scope &operator=(const Scope &) = delete;
    ~Scope() { variables.truncate(start); }

  private:
    SmallVectorImpl<std::pair<StringRef, Value *>> &variables;
    size_t start;
  };

  void bind(StringRef name, Value *value) { variables.emplace_back(name, value); }
  void bind(const Captures &captures);
  /// The values of those names in a pattern that are variables, and so are not free to capture.
  Captures boundIn(const KeyPattern &pattern) const;

  Expected<Value *> evaluate(const Syntax &expression);
  /// A condition that is absent holds.
  Expected<bool> holds(const Syntax &condition);
  Expected<StringRef> text(const Syntax &expression);
  /// Nothing, for an expression that is absent.
  Expected<std::optional<int64_t>> integer(const Syntax &expression);
  Expected<SmallVector<Value *>> elements(const Syntax &expression);
  /// A place under one that is missing has no owner.
  Expected<Place> place(const Syntax &expression);

  /// Whether an instance or a class belongs to a ClassSet. `guess` is set if that rests on a guess.
  Expected<bool> belongs(Value *value, const Syntax &classSet, const fb::Class **guess = nullptr);
  /// The same for a class, where its name settles it for all its instances.
  std::optional<bool> classBelongs(Global &name, const Syntax &classSet);

private:
  Value *lookup(StringRef name) const;
  Expected<Value *> compute(const Syntax &expression);
  Expected<Value *> call(const Syntax &expression);
  Expected<Value *> operate(const Syntax &expression);
  Expected<Value *> charged(Expected<Value *> result, ArrayRef<Value *> inputs);
  Error map(const Syntax &mapping, unsigned loop, List &results);
  Expected<const fb::Class *> guessBase(Value *instance);
  ArrayRef<std::string> patternsOf(const Syntax &classSet);

  Workspace &workspace;
  Graph &graph;
  const Program &program;
  SmallVector<std::pair<StringRef, Value *>> variables;
  llvm::DenseMap<const Syntax *, String *> literals;
  llvm::DenseMap<const Syntax *, SmallVector<std::string, 0>> patterns;
  llvm::DenseMap<std::pair<const Syntax *, Global *>, std::optional<bool>> memberships;
  /// A pass may do as much again as the file has left to spend.
  Budget work;
  uint64_t steps = 0;
  unsigned depth = 0;
};

} // namespace ckpt
