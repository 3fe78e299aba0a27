// `--like`: makes the result match the keys, the shapes and the order of another model.
#pragma once

#include "Passes/Invocation.h"
#include "Passes/Like/PortedOptimizer.h"

namespace ckpt {

/// Create this before the user's passes run, and keep it until PyTorch's history has run.
class Like {
public:
  Like(Workspace &workspace, std::unique_ptr<NewModel> wanted, ArrayRef<Invocation> passes)
      : workspace(workspace), wanted(std::move(wanted)), passes(passes) {}

  /// Before the passes: finds out which parameter each number of an optimizer stands for.
  Error nameParameters();
  /// After the passes: puts the keys and the optimizers in the new model's order.
  Error arrange();
  /// Refuses keys and shapes that are not the new model's.
  Error check();

private:
  struct Naming {
    Node *optimizer;
    NameFit fit;
    std::optional<GroupOrder> order;
    const NewModel::Optimizer *fresh;
  };

  std::optional<Naming> name(Node &optimizer, const KeySpace &model,
                             const NewModel::Optimizer *fresh);
  std::vector<size_t> trainedAmong(const KeySpace &model, std::vector<size_t> candidates);
  void checkUnnamed(const KeySpace &result);
  void sortKeys(const KeySpace &result);

  Workspace &workspace;
  std::unique_ptr<NewModel> wanted;
  ArrayRef<Invocation> passes;
  std::optional<Lineage> lineage;
  std::vector<std::pair<PortedOptimizer, const NewModel::Optimizer *>> ported;
  /// The optimizers that identify parameters by position, and whose parameters cannot be told apart
  /// by shape.
  std::vector<Node *> unnamed;
  llvm::DenseSet<Node *> optimizersAtFirst;
};

} // namespace ckpt
