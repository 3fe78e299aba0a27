// Checks the names and types in expressions.
#pragma once

#include "Rules/Compile/Check.h"
#include "Rules/Language/Types.h"

namespace ckpt {

class ExpressionChecker {
public:
  ExpressionChecker(const Program &program, const Profiles *profiles, RuleDiagnostics &diagnostics)
      : program(program), profiles(profiles), diagnostics(diagnostics) {}

  /// The names bound while this lives. One that is never used is reported when it ends.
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

  /// With no `declaration`, the name need not be used.
  void bind(StringRef name, TypeSet type, const Syntax *declaration);
  /// Marks a name as used, and returns whether it is bound.
  bool use(StringRef name);

  TypeSet infer(const Syntax &expression);
  /// Reports an expression that cannot have any of the `wanted` types. It may be absent.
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
  /// The result of each function that has been defined so far.
  llvm::DenseMap<StringRef, TypeSet> defined;
};

} // namespace ckpt
