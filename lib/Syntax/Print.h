// Prints a tree as Python. Text in the tree comes out as text, whatever it holds.
#pragma once

#include "Syntax/Tree.h"

namespace ckpt::syntax {

/// Says how a global is written inside a function, which is null outside any.
using Spelling = function_ref<std::string(StringRef global, const Statement *function)>;

/// Long lines are broken at brackets. Without `spelling`, a global is written as its text.
std::string print(const Block &block, Spelling spelling = nullptr);
/// On one line.
std::string print(const Expr &expr);

} // namespace ckpt::syntax
