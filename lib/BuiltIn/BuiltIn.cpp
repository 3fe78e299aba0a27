#include "BuiltIn/BuiltIn.h"

// Packs.s defines these.
extern "C" const char ckptProfilesStart[], ckptProfilesEnd[], ckptRulesStart[], ckptRulesEnd[];

namespace ckpt {

const Profiles &builtInProfiles() {
  static const Profiles profiles(StringRef(ckptProfilesStart, ckptProfilesEnd - ckptProfilesStart));
  return profiles;
}

const Program &builtInRules() {
  static const Program rules(StringRef(ckptRulesStart, ckptRulesEnd - ckptRulesStart));
  return rules;
}

} // namespace ckpt
