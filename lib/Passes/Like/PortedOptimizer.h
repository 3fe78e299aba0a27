// Ports an optimizer's state dict to a new model. While the passes run, the state is keyed by
// parameter name. Afterwards it gets the numbers that the new model's optimizer uses.
#pragma once

#include "Passes/Like/Lineage.h"
#include "Passes/Like/NewModel.h"

namespace ckpt {

class PortedOptimizer {
public:
  /// `fit` gives each parameter's position in `model`. Without an `order`, the parameters can be
  /// laid out only if the new model's file has an optimizer that shows their order.
  PortedOptimizer(Workspace &workspace, Node &owner, const KeySpace &model, const NameFit &fit,
                  std::optional<GroupOrder> order);

  /// Orders and numbers the parameters for the new model. `fresh` is the corresponding optimizer in
  /// the new model's file, or null. Refusals go into the report.
  void layOut(const KeySpace &result, const Lineage &lineage, const NewModel &wanted,
              const NewModel::Optimizer *fresh);

private:
  bool copyLayout(Slots &slots, const NewModel &wanted, const NewModel::Optimizer &fresh);
  bool addParameters(Slots &slots, const KeySpace &result, const Lineage &lineage,
                     const NewModel &wanted, bool isCounted);
  bool canAdd(const Slots &slots, StringRef key);
  bool sort(Slots &slots, const NewModel &wanted);
  bool refuse(const Twine &why, const Twine &help);

  Workspace &workspace;
  Node &owner;
  std::optional<GroupOrder> order;
  /// For each key of the original model: whether this optimizer trains that tensor.
  std::vector<bool> hadKey;
};

/// Says what the file of `--like` must hold to leave no doubt about an optimizer.
constexpr StringRef howToShowGroups =
    "give --like the new model together with its optimizer: torch.save([model, optimizer], FILE)";

} // namespace ckpt
