// Evaluates the expressions of a checked program.
#pragma once

#include "Rules/Language/KeyPattern.h"
#include "Rules/Run/Terms.h"
#include "Rules/Run/Trace.h"

namespace ckpt {

class Evaluator {
public:
  Evaluator(Workspace &workspace, const Program &program)
      : workspace(workspace), graph(workspace.graph), program(program), terms(graph, program) {}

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
  Captures boundIn(const KeyPattern &pattern);

  /// The text of a variable that holds an option of the type `pattern`.
  std::optional<StringRef> patternNamed(StringRef name);

  Expected<Value *> evaluate(const Term &expression) {
    ++steps;
    if (expression.constant)
      return expression.constant;
    return expression.kind == SyntaxKind::Name ? lookup(expression.name) : compute(expression);
  }
  /// Calls a `def`.
  Expected<Value *> apply(const Term &definition, ArrayRef<Value *> arguments);
  /// A condition that is absent holds.
  Expected<bool> holds(const Term &condition);
  Expected<StringRef> text(const Term &expression);
  /// Nothing, for an expression that is absent.
  Expected<std::optional<int64_t>> integer(const Term &expression);
  Expected<SmallVector<Value *>> elements(const Term &expression);
  /// Resolves `expression` to a Place. If an outer step is missing, as `a.b` may be in `a.b.c`, the
  /// place has no owner.
  Expected<Place> place(const Term &expression);

  /// True only if `condition` is false for every value of `variable`, since it asks for an
  /// attribute that nothing in the graph has.
  bool cannotHold(const Term &condition, String *variable);

  /// Starts recording the current match in `newTrace`, or stops recording if that is null. The
  /// variables that are already bound belong to the enclosing statements.
  void record(Trace *newTrace) {
    trace = newTrace;
    outerVariables = variables.size();
  }
  /// Gives up the trace, unless the step was one that it can repeat.
  void keepTraceIf(bool isRepeatable) { trace = isRepeatable ? trace : nullptr; }
  /// Returns the value in `place`, and records in the trace that the run depends on it.
  Value *read(const Place &place) {
    keepTraceIf(trace && trace->noteRead(place));
    return place.value;
  }
  /// Call this on a value that is looked into or stored in another. It gives up the trace if the
  /// value's contents differ between subjects.
  Value *inspect(Value *value) {
    keepTraceIf(trace && !trace->isOpaque(value));
    return value;
  }
  Trace *trace = nullptr;
  /// Whether key edits may be queued. If so, every statement must be interpreted and not repeated
  /// from a trace, since it may have to apply those edits first.
  bool keyEditsWait = false;

  /// Whether an instance or a class belongs to a ClassSet. `guess` is set if that rests on a guess.
  Expected<bool> belongs(Value *value, const Syntax &classSet, const fb::Class **guess = nullptr);
  /// Whether all instances of the class `name` belong to `classSet`, or none does. Returns nothing
  /// if the name alone does not decide that.
  std::optional<bool> classBelongs(Global &name, const Syntax &classSet);

private:
  Value *lookup(String *name) {
    for (size_t index = variables.size(); index-- > 0;)
      if (auto [known, value] = variables[index]; known == name) {
        keepTraceIf(index >= outerVariables || !isa<Node>(value));
        return value;
      }
    return nullptr;
  }
  Expected<bool> truthOf(Value *value) const;
  Expected<Value *> compute(const Term &expression);
  Expected<SmallVector<Value *>> evaluateParts(const Term &expression);
  const Term &definitionOf(const Term &call);
  Expected<Value *> call(const Term &expression);
  Expected<Value *> operate(const Term &expression);
  Error map(const Term &mapping, unsigned loop, List &results);
  Expected<Value *> charged(Expected<Value *> result, ArrayRef<Value *> inputs,
                            Function::Use use = Function::Use::Anything);
  /// Charges the steps counted since the last call. Names and literals only add to the count, and
  /// are charged with the next expression of another kind.
  Error chargeSteps() {
    if (steps > limits::ruleSteps || depth > 4 * limits::nesting) [[unlikely]]
      return tooManySteps();
    return workspace.work.spendSteps(steps - std::exchange(stepsCharged, steps));
  }
  static Error tooManySteps();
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
  uint64_t steps = 0, stepsCharged = 0;
  size_t outerVariables = 0;
  unsigned depth = 0;
};

} // namespace ckpt
