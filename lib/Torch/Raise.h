// Lifts the calls that rebuild storages, tensors and parameters to nodes of their own.
#pragma once

#include "IR/Report.h"

namespace ckpt {

/// Besides raising, this normalizes ordered dicts, sets and instances, which Python versions and
/// protocols pickle differently. A call with a field that is not understood is left as it is.
Error raise(Graph &graph);

/// Opens the checkpoints that are stored as plain bytes values, so that passes reach into them.
Error raiseEmbeddedSaves(Graph &graph, Report &report);

/// Whether `value` is a call that raise would have lifted, had it understood every field.
bool isUnraisedTensor(Value *value);

} // namespace ckpt
