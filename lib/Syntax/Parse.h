// Parses TorchScript with the grammar of grammar/Script.g4.
#pragma once

#include "Syntax/Tree.h"

namespace ckpt::syntax {

/// An error begins with its line, as in "line 3: ".
Expected<Block> parse(StringRef source);
Expected<ExprRef> parseExpression(StringRef source);

} // namespace ckpt::syntax
