// Checks the names and types in expressions.
#pragma once

#include "Rules/Compile/Check.h"
#include "Rules/Language/Types.h"

namespace ckpt {

class ExpressionChecker {
public:
  ExpressionChecker(const Program &program, const Profiles *profiles, RuleDiagnostics &diagnostics)
      : program(program), profiles(profiles), diagnostics(diagnostics) {}

  /// Unbinds, in its destructor, the names that were bound during its life, and warns of those that
  /// were never used.
  class Scope {
  public:
    explicit Scope(ExpressionChecker &checker)
        : checker(checker), start(checker.variables.size()) {}
    Scope(const Scope &) = delete;
    Scope &operator=(const Scope &) = delete;
    ~Scope();

  private:
    ExpressionChecker &checker;
    size_t start;
  };

  /// If `declaration` is null, there is no warning when the name goes unused.
  void bind(StringRef name, TypeSet type, const Syntax *declaration);
  /// Marks a name as used, and returns whether it is bound.
  bool use(StringRef name);

  TypeSet infer(const Syntax &expression);
  /// Reports an error if the expression cannot have any of the `wanted` types. An absent expression
  /// passes.
  TypeSet expect(const Syntax &expression, TypeSet wanted);
  void checkPlace(const Syntax &place);
  void checkClasses(const Syntax &classSet);
  void checkDefinition(const Syntax &definition);

private:
  struct Binding {
    std::string name;
    TypeSet type;
    const Syntax *unusedAt;
  };

  Binding *find(StringRef name);
  TypeSet inferName(const Syntax &name);
  TypeSet inferCall(const Syntax &call);
  TypeSet inferOperator(const Syntax &operation);
  TypeSet inferMapping(const Syntax &mapping);
  void checkLiteralArguments(const Syntax &call);

  const Program &program;
  const Profiles *profiles;
  RuleDiagnostics &diagnostics;
  SmallVector<Binding> variables;
  /// The result type of each function that has been defined so far.
  llvm::DenseMap<StringRef, TypeSet> defined;
};

} // namespace ckpt
