// Parses all of rules/script, and prints each rule that fits no schema or calls what torch lacks.
#include "BuiltIn/BuiltIn.h"
#include "Syntax/Print.h"
#include "Translate/Phrases.h"

using namespace ckpt;
using namespace ckpt::syntax;
using namespace ckpt::translate;

static bool fitsASchema(const Statement &rule, Overloads &overloads) {
  return llvm::any_of(overloads.of(rule.name), [&](ArrayRef<Schema> release) {
    return llvm::any_of(release, [&](const Schema &schema) {
      bool takesRest = !rule.parameters.empty() && rule.parameters.back().isStarred;
      return namesParametersOf(rule, schema) &&
             (takesRest ||
              llvm::all_of(llvm::drop_begin(schema.arguments, rule.parameters.size()),
                           [](const Schema::Argument &each) { return each.isOptional; }));
    });
  });
}

int main() {
  Rulebook rules;
  Overloads overloads(builtInProfiles(), rules);
  size_t count = 0;
  for (StringRef name : rules.ruleNames())
    for (const Statement &rule : rules.rulesFor(name)) {
      ++count;
      bool isOperator =
          !llvm::is_contained({"", "package", "type", "restore"}, name.split("::").first);
      if (isOperator && !fitsASchema(rule, overloads))
        llvm::outs() << "no schema fits " << name << " -> " << print(*rule.value) << '\n';
      if (llvm::none_of(builtInProfiles().all(),
                        [&](const Profile &each) { return hasFunctionsOf(each, *rule.value); }))
        llvm::outs() << "no release has " << print(*rule.value) << '\n';
    }
  for (StringRef name : rules.layerNames())
    count += rules.layerDefinition(name)->body.size();
  llvm::outs() << count << " rules and members were checked\n";
}
