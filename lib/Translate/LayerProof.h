// Compares one module with the class of its name in rules/script/layers.script.
#pragma once

#include "Translate/Instances.h"
#include "Translate/Simulation.h"

namespace ckpt::translate {

/// A way in which other code calls a layer.
struct LayerCall {
  const ScriptFunction *method;
  /// The arguments after `self`. A literal stands for itself, and any other expression for every
  /// value of its type.
  syntax::Exprs arguments;
};

class LayerProof {
public:
  LayerProof(Checker &checker, Version target, const syntax::Statement &reference);

  /// The constant of that name in the reference class, or null.
  syntax::ExprRef constant(StringRef name) const { return constants.lookup(name); }
  /// Returns the constructor call of a torch.nn layer that behaves like `module` in all of `calls`,
  /// or null if that cannot be proven.
  syntax::ExprRef prove(const Instance &module, ArrayRef<LayerCall> calls);

private:
  using Scope = Simulation::Scope;

  syntax::ExprRef attributeOf(StringRef name) const;
  syntax::ExprRef proveWith(Scope given, ArrayRef<LayerCall> calls);
  /// What `__init__` makes of the options that the archive gives.
  std::optional<Scope> settle(const Scope &given) const;
  bool agrees(const Scope &options, const LayerCall &call, Scope &found);
  bool agreesOn(const Scope &options, const ScriptFunction &method, const syntax::Exprs &arguments,
                Scope &found, bool &returns, bool &needsRanks);
  bool hasStateOf(const Scope &options) const;
  syntax::ExprRef construction(const Scope &options) const;

  Checker &checker;
  Version target;
  std::string name;
  const syntax::Statement *init = nullptr, *state = nullptr;
  std::vector<const syntax::Statement *> forwards;
  Scope constants;
  const Instance *instance = nullptr;
  bool isTraining = false;
};

} // namespace ckpt::translate
