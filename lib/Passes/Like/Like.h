// `--like`: holds the result to the keys, the shapes and the order of another model.
#pragma once

#include "Passes/Invocation.h"
#include "Passes/Like/PortedOptimizer.h"

namespace ckpt {

/// One lives from before the user's passes until after PyTorch's history.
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
  /// Those that go by position, and whose parameters the shapes do not tell apart.
  std::vector<Node *> unnamed;
  llvm::DenseSet<Node *> optimizersAtFirst;
};

} // namespace ckpt
