// Writes a value of a checkpoint as the expression of a rule that makes it.
#pragma once

#include "IR/Graph.h"

namespace ckpt::infer {

/// Nothing if it is large, holds weights, or has no such expression.
std::optional<std::string> expressionFor(Value *value);
/// In double quotes, however long it is.
std::string stringFor(StringRef text);

} // namespace ckpt::infer
