// Fuzzes the parser, checker and evaluator of `.rules` text.
#include "Harness.h"

namespace ckpt {

Error fuzz(StringRef bytes) { return exerciseRules(bytes); }

} // namespace ckpt
