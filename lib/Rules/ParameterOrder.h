// Finds renamings after which an optimizer's state dict would fit the wrong parameters.
#pragma once

#include "Rules/KeySpace.h"

namespace ckpt {

/// An optimizer's state dict knows parameters only by their order, and renaming leaves each key in
/// its place. So the keys must still be in an order in which a model can define them. For state
/// dicts `before` is from the start of the pass, since a swap takes several statements.
Error checkParameterOrder(Voice &voice, ArrayRef<KeySpace> before);

} // namespace ckpt
