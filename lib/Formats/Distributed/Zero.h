// The folders of DeepSpeed's ZeRO.
#pragma once

#include "IR/Graph.h"

namespace ckpt {

/// If `root` is that of a ZeRO file, describes what it holds instead of whole weights. Otherwise
/// returns "".
StringRef describeZeroPart(Value *root);

} // namespace ckpt
