// Rewrites Python expressions by the rules of rules/script/operators.script that start with `::`.
#pragma once

#include "Translate/Rulebook.h"

namespace ckpt::translate {

syntax::ExprRef simplify(const syntax::ExprRef &expr, Rulebook &rules);
/// The same for all that a statement evaluates, but not for the statements inside it.
void simplify(syntax::Statement &statement, Rulebook &rules);

/// Whether it makes TorchScript's form of a value from Python's, as `as_list(x.shape)` does.
bool isConversion(const syntax::Expr &expr);
/// Spells the conversions that are left with Python's own `list` and `tuple`.
syntax::ExprRef spellConversions(const syntax::ExprRef &expr);

} // namespace ckpt::translate
