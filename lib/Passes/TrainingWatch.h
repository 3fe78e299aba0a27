// Checks that optimizers and moving averages still fit their model after a sequence of passes.
#pragma once

#include "Passes/Invocation.h"
#include "Rules/Optimizers/ParameterOrder.h"

#include "llvm/ADT/SetVector.h"

namespace ckpt {

/// Only the state after the last pass counts. Swapping keys or porting a model goes through
/// temporary keys that fit no model.
class TrainingWatch {
public:
  explicit TrainingWatch(Workspace &workspace) : workspace(workspace) {}

  Error run(const Invocation &invocation);
  /// If a fault remains, refuses it in the name of the first pass since which there has always been
  /// a fault.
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
