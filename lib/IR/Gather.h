// Copies a part of a strided view into contiguous memory.
#pragma once

#include "IR/Data.h"

namespace ckpt {

/// Gives a bounded range of a view's input, valid until the next call.
using Fetch = function_ref<Expected<StringRef>(uint64_t offset, uint64_t size)>;

/// Whether the view's bytes lie side by side in its input, and in order.
bool isOneRun(const GatherData &view);

/// Fills `out` with the view's bytes from `offset` on. Both must be whole elements.
Error gather(const GatherData &view, uint64_t offset, MutableArrayRef<char> out, Fetch fetch);

} // namespace ckpt
