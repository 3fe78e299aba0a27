// Prints a tree as Python. Strings are always printed as string literals, whatever they contain.
#pragma once

#include "Syntax/Tree.h"

namespace ckpt::syntax {

/// Returns how to write `global` inside `function`. Outside any function, `function` is null.
using Spelling = function_ref<std::string(StringRef global, const Statement *function)>;

/// Long lines are broken at brackets. Without `spelling`, a global is written as its text.
std::string print(const Block &block, Spelling spelling = nullptr);
/// On one line.
std::string print(const Expr &expr);

} // namespace ckpt::syntax
