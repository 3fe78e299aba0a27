// Turns a function with one step in each statement into code that a person might have written.
#pragma once

#include "Translate/Rulebook.h"

namespace ckpt::translate {

/// No call is moved past another, so the function does the same in the same order.
void tidy(syntax::Statement &function, Rulebook &rules);

/// Names the intermediate results, and merges variables that are copies of one another and are
/// never live at the same time. A value is then freed as early as in the original code.
void nameVariables(syntax::Statement &function);

} // namespace ckpt::translate
