// Describes passes, from their declarations and `///` comments.
#pragma once

#include "Passes/Registry.h"

namespace ckpt {

/// Whether users run the pass with `--pass`. The other passes run automatically, for a target or an
/// option.
inline bool isRunByHand(const Pass &pass) {
  return !pass.builtIn || (pass.product.empty() && pass.trigger.empty());
}

/// Prints one line for each pass that is run by hand. `withAutomatic` adds the other passes.
void listPasses(raw_ostream &out, const Registry &registry, bool withAutomatic);
void listPassesAsJson(raw_ostream &out, const Registry &registry);

/// Prints what a pass does, its options and its first example.
void explainPass(raw_ostream &out, const Pass &pass);

/// Writes a Markdown page about the built-in passes or, if `builtIn` is false, the passes loaded
/// from files.
void writeReference(raw_ostream &out, const Registry &registry, bool builtIn);

} // namespace ckpt
