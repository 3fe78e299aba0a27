// The folders of DeepSpeed's ZeRO.
#pragma once

#include "IR/Graph.h"

namespace ckpt {

/// What one of its files holds in the place of whole weights; or "" for any other value.
StringRef describeZeroPart(Value *root);

} // namespace ckpt
