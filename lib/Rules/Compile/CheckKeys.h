// Checks the statements that edit keys.
#pragma once

#include "Rules/Compile/CheckExpressions.h"
#include "Rules/Language/KeyPattern.h"

namespace ckpt {

/// Parses the pattern in a Text node. If it is malformed, reports that and returns nullopt.
std::optional<KeyPattern> checkPattern(const Syntax &text, RuleDiagnostics &diagnostics);

void checkKeyEdit(const Syntax &statement, ExpressionChecker &expressions,
                  RuleDiagnostics &diagnostics);

/// Reports a statement whose keys an earlier statement of its block has already removed, renamed,
/// or edited in the same way.
void checkOverlap(const Syntax &statement, ArrayRef<const Syntax *> before,
                  ExpressionChecker &expressions, RuleDiagnostics &diagnostics);

} // namespace ckpt
