// Finds renamings after which an optimizer's state dict would fit the wrong parameters.
#pragma once

#include "Rules/Optimizers/Slots.h"

namespace ckpt {

/// Why an optimizer or a moving average no longer fits its model.
struct TrainingFault {
  std::string message;
  Value *subject;
};

/// An optimizer's state dict, or a list of averages, that identifies parameters by position.
struct PositionalState {
  Node *owner;
  StateKind what;
};

std::optional<PositionalState> findPositionalState(Workspace &workspace);

/// Returns a fault if the parameters' order has changed since `before`. Renaming leaves each key at
/// its position, so it is also a fault if no model's `state_dict()` could list the new keys in that
/// order.
Expected<std::optional<TrainingFault>> findReordering(const PositionalState &state,
                                                      const KeySpace &before);

} // namespace ckpt
