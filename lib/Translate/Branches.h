// Gives back the `and`, `or`, `elif` and early exits that TorchScript has spelled out as branches.
#pragma once

#include "Syntax/Tree.h"

namespace ckpt::translate {

/// Whether evaluating it changes nothing, so that it can go if nobody wants its value.
bool isIdle(const syntax::Expr &expr);

/// One round, from the inside out. Another may find more.
void tidyBranches(syntax::Block &block);

} // namespace ckpt::translate
