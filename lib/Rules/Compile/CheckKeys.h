// Checks the statements that edit keys.
#pragma once

#include "Rules/Compile/CheckExpressions.h"
#include "Rules/Language/KeyPattern.h"

namespace ckpt {

/// The pattern in a Text node, unless it is malformed.
std::optional<KeyPattern> checkPattern(const Syntax &text, RuleDiagnostics &diagnostics);

void checkKeyEdit(const Syntax &statement, ExpressionChecker &expressions,
                  RuleDiagnostics &diagnostics);

/// Reports a statement whose keys an earlier one of its block takes away, or edits in the same way.
void checkOverlap(const Syntax &statement, ArrayRef<const Syntax *> before,
                  ExpressionChecker &expressions, RuleDiagnostics &diagnostics);

} // namespace ckpt
