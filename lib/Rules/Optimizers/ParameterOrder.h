// Finds renamings after which an optimizer's state dict would fit the wrong parameters.
#pragma once

#include "Rules/Optimizers/Slots.h"

namespace ckpt {

/// Why some state of the training no longer fits its model.
struct TrainingFault {
  std::string message;
  Value *subject;
};

/// An optimizer's state dict, or a list of averages, that goes by the order of the parameters.
struct PositionalState {
  Node *owner;
  StateKind what;
};

std::optional<PositionalState> findPositionalState(Workspace &workspace);

/// Renaming leaves each key in its place, so with such state the keys must still be in an order in
/// which a model can define them.
Expected<std::optional<TrainingFault>> findReordering(const PositionalState &state,
                                                      const KeySpace &before);

} // namespace ckpt
