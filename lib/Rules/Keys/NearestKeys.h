// Finds the keys that a pattern which matches none was most likely meant for.
#pragma once

#include "Rules/Language/KeyPattern.h"

namespace ckpt {

/// At most three, the nearest first.
SmallVector<StringRef> nearestKeys(const KeyPattern &pattern, ArrayRef<StringRef> keys);

} // namespace ckpt
