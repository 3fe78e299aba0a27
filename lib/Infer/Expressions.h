// Writes a value from a checkpoint as an expression of the rule language.
#pragma once

#include "IR/Graph.h"

namespace ckpt::infer {

/// Returns nullopt if the value is large, holds weights, or cannot be written as an expression.
std::optional<std::string> expressionFor(Value *value);
/// A string literal in double quotes. Long text is not shortened.
std::string stringFor(StringRef text);

} // namespace ckpt::infer
