// Checks that after a row of passes the optimizers and averages still fit their model.
#pragma once

#include "Passes/Invocation.h"
#include "Rules/Optimizers/ParameterOrder.h"

#include "llvm/ADT/SetVector.h"

namespace ckpt {

/// Only the end counts, since a swap or a port goes through keys that no model has.
class TrainingWatch {
public:
  explicit TrainingWatch(Workspace &workspace) : workspace(workspace) {}

  Error run(const Invocation &invocation);
  /// Refuses a fault, in the name of the pass from which on there has been one.
  void finish();

private:
  Error remember();
  Expected<std::optional<TrainingFault>> findFault();

  Workspace &workspace;
  /// Each state dict as it was first seen.
  llvm::MapVector<Node *, KeySpace> atFirst;
  /// Each optimizer or average, with each model that it has been seen to fit.
  llvm::SetVector<std::pair<Node *, Node *>> pairs;
  std::optional<TrainingFault> fault;
  const Pass *culprit = nullptr;
};

} // namespace ckpt
