// Describes passes, from their declarations and `///` comments.
#pragma once

#include "Passes/Registry.h"

namespace ckpt {

/// Whether people run it with `--pass`, rather than the tool whenever a target or an option asks.
inline bool isRunByHand(const Pass &pass) {
  return !pass.builtIn || (pass.product.empty() && pass.trigger.empty());
}

/// Prints one line for each pass that is run by hand, and for the others too if asked.
void listPasses(raw_ostream &out, const Registry &registry, bool withAutomatic);
void listPassesAsJson(raw_ostream &out, const Registry &registry);

/// Prints what a pass does, its options and its first example.
void explainPass(raw_ostream &out, const Pass &pass);

/// A page in Markdown, of the built-in passes or of those that were loaded.
void writeReference(raw_ostream &out, const Registry &registry, bool builtIn);

} // namespace ckpt
