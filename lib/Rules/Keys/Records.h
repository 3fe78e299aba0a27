// Tells a model's state dict from a dict that merely holds tensors, as a callback's state does.
#pragma once

#include "Rules/Keys/KeySpace.h"

namespace ckpt {

/// Whether it has `_metadata`, or a tensor that is called a weight or a bias.
bool namesParameters(const KeySpace &space);

/// Whether it holds scores, or short lists of them among plain values, and nothing says otherwise.
bool mayBeRecords(const KeySpace &space);

/// Whether it also has what no state dict has: a plain value, or a file's name for a key.
bool isRecords(const KeySpace &space);

} // namespace ckpt
