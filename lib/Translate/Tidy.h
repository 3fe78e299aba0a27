// Makes a function that says each step by itself into one that a person might have written.
#pragma once

#include "Translate/Rulebook.h"

namespace ckpt::translate {

/// No call is moved past another, so the function does the same in the same order.
void tidy(syntax::Statement &function, Rulebook &rules);

/// Gives one name to the variables that stand for one another and are never needed at once, and
/// names the results in between. A value is then freed as early as the original code freed it.
void nameVariables(syntax::Statement &function);

} // namespace ckpt::translate
