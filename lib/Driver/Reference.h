// Describes passes, from their declarations and `///` comments.
#pragma once

#include "Passes/Registry.h"

namespace ckpt {

/// One line a pass.
void listPasses(raw_ostream &out, const Registry &registry);
void listPassesAsJson(raw_ostream &out, const Registry &registry);

/// A page in Markdown, of the built-in passes or of those that were loaded.
void writeReference(raw_ostream &out, const Registry &registry, bool builtIn);

} // namespace ckpt
