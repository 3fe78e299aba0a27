// Tells a model's state dict from a dict that merely holds tensors, as a callback's state does.
#pragma once

#include "Rules/Keys/KeySpace.h"

namespace ckpt {

/// Whether it has `_metadata`, or a tensor that is called a weight or a bias.
bool namesParameters(const KeySpace &space);

/// Whether the dict looks like a record of scores: nothing in it names parameters, and every tensor
/// has one element. If the dict also holds plain values, one-dimensional tensors count too.
bool mayBeRecords(const KeySpace &space);

/// Whether mayBeRecords holds, and the dict also has something that no state dict has: a plain
/// value, or a key that looks like a file name.
bool isRecords(const KeySpace &space);

} // namespace ckpt
