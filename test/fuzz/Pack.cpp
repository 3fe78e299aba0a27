// Fuzzes the loader of rule packs.
#include "Harness.h"

namespace ckpt {

Error fuzz(StringRef bytes) {
  if (!bytes.substr(4).starts_with(fb::RulePackIdentifier()))
    return fail("this is text, which has a target of its own");
  return exerciseRules(bytes);
}

} // namespace ckpt
