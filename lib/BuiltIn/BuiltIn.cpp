#include "BuiltIn/BuiltIn.h"

#include "Rules/Run/Rewriter.h"

// Packs.s defines these.
extern "C" const char ckptProfilesStart[], ckptProfilesEnd[], ckptRulesStart[], ckptRulesEnd[],
    ckptOperatorsStart[], ckptOperatorsEnd[], ckptBindingsStart[], ckptBindingsEnd[],
    ckptLayersStart[], ckptLayersEnd[], ckptRuntimeStart[], ckptRuntimeEnd[],
    ckptSourceReaderStart[], ckptSourceReaderEnd[];

namespace ckpt {

const Profiles &builtInProfiles() {
  static const Profiles profiles(StringRef(ckptProfilesStart, ckptProfilesEnd - ckptProfilesStart));
  return profiles;
}

const Program &builtInRules() {
  static const Program rules(StringRef(ckptRulesStart, ckptRulesEnd - ckptRulesStart));
  return rules;
}

ScriptRuleFiles builtInScriptRules() {
  return {StringRef(ckptOperatorsStart, ckptOperatorsEnd - ckptOperatorsStart),
          StringRef(ckptBindingsStart, ckptBindingsEnd - ckptBindingsStart),
          StringRef(ckptLayersStart, ckptLayersEnd - ckptLayersStart),
          StringRef(ckptRuntimeStart, ckptRuntimeEnd - ckptRuntimeStart)};
}

StringRef builtInSourceReader() {
  return {ckptSourceReaderStart, static_cast<size_t>(ckptSourceReaderEnd - ckptSourceReaderStart)};
}

Error Definitions::run(StringRef name) {
  for (const fb::File *file : each(program->pack().files()))
    for (const fb::Pass *pass : each(file->passes()))
      if (str(pass->name()) == name) {
        runRulePass(workspace, {program, file, pass}, Direction::Up, {});
        return report.has(Severity::Error) ? fail("{0}", report.firstError()) : Error::success();
      }
  return fail("the built-in rules have no pass {0}", name);
}

} // namespace ckpt
