// Works out the tensors that a key statement gives, and keeps tied ones tied.
#pragma once

#include "Rules/Functions/TensorEdits.h"
#include "Rules/Keys/Aliasing.h"
#include "Rules/Keys/Casts.h"
#include "Rules/Keys/KeyDraft.h"
#include "Rules/Keys/KeyStatement.h"
#include "Rules/Language/Transcript.h"
#include "Rules/Run/Evaluator.h"

namespace ckpt {

/// Serves one run of a statement.
class TensorPlanner {
public:
  TensorPlanner(Workspace &workspace, Evaluator &evaluator, const KeyStatement &statement,
                Casts *casts)
      : workspace(workspace), graph(workspace.graph), evaluator(evaluator), statement(statement),
        verb(statement.verb), casts(casts) {}

  /// The captures and `value` must be bound.
  Expected<KeyArguments> evaluateArguments();

  /// Computes the output values of `change`, whose inputs must be set. The result is empty if there
  /// is nothing to do. Also sets the fields of `change` that say how related tensors are to be
  /// edited.
  Expected<SmallVector<Value *>> plan(const KeyDraft &draft, KeyChange &change,
                                      const KeyArguments &arguments);

private:
  using Edit = decltype(KeyChange::edit);
  struct Tied {
    KeyArguments arguments;
    Tensors tensors;
  };

  const Term &termOf(KeyPart part) { return evaluator.term(statement.part(part)); }
  Error findSteps(const Term &expression, SmallVectorImpl<InvertibleStep> &steps);
  Expected<bool> isLeftUncast(Value *value, Tensor *origin, const KeyArguments &arguments) const;
  Expected<Edit> makeEdit(StringRef key, const KeyArguments &arguments);
  Expected<Tensors> compute(Tensor &old, const Edit &edit, const KeyArguments &arguments);
  Expected<bool> agrees(const Tied &tied, Tensor &old, const Edit &edit,
                        const KeyArguments &arguments);

  Workspace &workspace;
  Graph &graph;
  Evaluator &evaluator;
  const KeyStatement &statement;
  StringRef verb;
  Casts *casts;
  std::map<std::vector<View>, Tied> results;
  llvm::DenseMap<std::pair<Value *, Tensor *>, Value *> wrappers;
};

} // namespace ckpt
