// Takes an optimizer's state dict through a port. It goes through the passes keyed by the names of
// its parameters, and then gets the numbers that the new model's optimizer gives them.
#pragma once

#include "Passes/Like/Lineage.h"
#include "Passes/Like/NewModel.h"

namespace ckpt {

class PortedOptimizer {
public:
  /// `fit` says which of the keys of `model` each parameter is. Without an `order`, only an
  /// optimizer in the new model's file can say how to list them.
  PortedOptimizer(Workspace &workspace, Node &owner, const KeySpace &model, const NameFit &fit,
                  std::optional<GroupOrder> order);

  /// `fresh` is its counterpart in the new model's file, or null. Refusals go into the report.
  void layOut(const KeySpace &result, const Lineage &lineage, const NewModel &wanted,
              const NewModel::Optimizer *fresh);

private:
  bool copyLayout(Slots &slots, const NewModel &wanted, const NewModel::Optimizer &fresh);
  bool addParameters(Slots &slots, const KeySpace &result, const Lineage &lineage,
                     const NewModel &wanted, bool isCounted);
  bool canAdd(const Slots &slots, StringRef key);
  bool sort(Slots &slots, const NewModel &wanted);
  bool checkSizes(const Slots &slots, const NewModel &wanted, const NewModel::Optimizer &fresh);
  bool refuse(const Twine &why, const Twine &help);

  Workspace &workspace;
  Node &owner;
  std::optional<GroupOrder> order;
  /// For each key of the model as it was: whether this optimizer has that tensor.
  std::vector<bool> hadKey;
};

/// Says what the file of `--like` must hold to leave no doubt about an optimizer.
constexpr StringRef howToShowGroups =
    "give --like the new model together with its optimizer: torch.save([model, optimizer], FILE)";

} // namespace ckpt
