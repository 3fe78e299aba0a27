// Pads an optimizer's state when a parameter grows, as an embedding does with its vocabulary.
#pragma once

#include "Rules/Optimizers/Slots.h"

namespace ckpt {

/// If `change` only appends elements to a parameter, and startsAtZero holds, returns a copy of
/// `change` whose edit pads the moments with zeros. Zero is what the optimizer would hold for a
/// token that it never saw.
Expected<std::optional<KeyChange>> asPadding(Workspace &workspace, const KeySpace &space,
                                             const KeyChange &change, const Slot &slot);

/// Whether all the slot's moments are of kinds that an optimizer creates as zeros at a parameter's
/// first step.
bool startsAtZero(const Workspace &workspace, const Slot &slot);

} // namespace ckpt
