// The profiles and rules that the build has embedded.
#pragma once

#include "Rules/Run/Evaluator.h"

namespace ckpt {

const Profiles &builtInProfiles();
const Program &builtInRules();

/// The files of rules/script, which say what TorchScript becomes in Python.
struct ScriptRuleFiles {
  StringRef operators, bindings, layers, runtime;
};
ScriptRuleFiles builtInScriptRules();
/// The Python program that checks names against the source of installed packages.
StringRef builtInSourceReader();

/// Lets a reader or a writer ask the rules what a class of torch or of a library means.
class Definitions {
public:
  explicit Definitions(Graph &graph, RuleSettings settings = {})
      : settings(std::move(settings)),
        workspace(graph, report, builtInProfiles(), this->settings, program) {}

  /// Calls the built-in `def` of that name.
  Expected<Value *> call(StringRef name, ArrayRef<Value *> arguments = {}) {
    return evaluator.apply(evaluator.term(*program->findFunction(name)), arguments);
  }
  /// Runs the built-in pass of that name, which must have no options.
  Error run(StringRef name);

private:
  const Program *program = &builtInRules();
  Report report;
  RuleSettings settings;
  Workspace workspace;
  Evaluator evaluator{workspace, *program};
};

} // namespace ckpt
