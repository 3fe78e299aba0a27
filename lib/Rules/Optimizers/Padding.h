// Lets an optimizer follow a parameter that has grown, as an embedding does with its vocabulary.
#pragma once

#include "Rules/Optimizers/Slots.h"

namespace ckpt {

/// If the change only adds elements after the old ones, this gives the same change with an edit
/// that pads the moments with zeros. They are what the optimizer has for a token that it never saw.
Expected<std::optional<KeyChange>> asPadding(Workspace &workspace, const KeySpace &space,
                                             const KeyChange &change, const Slot &slot);

/// Whether the optimizer makes a parameter's state at its first step, and starts it at zero.
bool startsAtZero(const Workspace &workspace, const Slot &slot);

} // namespace ckpt
