// Reads bytes values, in each of the ways that pickles spell them.
#pragma once

#include "IR/Graph.h"

namespace ckpt {

/// Whether `value` is bytes, a Python 2 string, or protocol 2's `_codecs.encode(text, "latin1")`.
bool isBytes(Value *value);
/// False only if no value of the graph is bytes.
bool mayHoldBytes(const Graph &graph);

/// The first `most` bytes, or fewer, of a value for which isBytes is true.
Expected<StringRef> bytesOf(Graph &graph, Value *value, uint64_t most = UINT64_MAX);

} // namespace ckpt
