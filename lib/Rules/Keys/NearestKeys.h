// Suggests the keys that a pattern was probably meant for, when it matches none.
#pragma once

#include "Rules/Language/KeyPattern.h"

namespace ckpt {

/// At most three, the nearest first.
SmallVector<StringRef> nearestKeys(const KeyPattern &pattern, ArrayRef<StringRef> keys);

} // namespace ckpt
