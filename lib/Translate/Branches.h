// Restores the `and`, `or`, `elif` and early exits that TorchScript has expanded into branches.
#pragma once

#include "Syntax/Tree.h"

namespace ckpt::translate {

/// Whether evaluating `expr` has no side effects, so that it can be removed if its value is unused.
bool isIdle(const syntax::Expr &expr);

/// Makes one round over `block`, innermost statements first. Another round may find more.
void tidyBranches(syntax::Block &block);

} // namespace ckpt::translate
