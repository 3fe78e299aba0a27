// Translates each operator call to Python for one release, using the rules of rules/script.
#pragma once

#include "Target/Release.h"
#include "Translate/Checker.h"

namespace ckpt::translate {

class Phrases {
public:
  /// `device` takes the place of each device that the code names, unless it is empty.
  Phrases(Checker &checker, const Release &target, StringRef device, Report &report)
      : checker(checker), target(target), device(device), report(report) {}

  /// `call` is an Operator whose arguments are Python already.
  Expected<syntax::ExprRef> say(const syntax::Expr &call);
  /// For a rule that stands for no operator, such as "package::read". Null if none fits.
  Expected<syntax::ExprRef> say(StringRef name, const syntax::Exprs &arguments);

  StringRef deviceFor(StringRef named) const { return device.empty() ? named : device; }

  Checker &checker;
  const Release &target;

private:
  using Bindings = llvm::StringMap<syntax::ExprRef>;

  Expected<syntax::ExprRef> byRule(const syntax::Expr &call);
  std::optional<Bindings> match(const syntax::Statement &rule, const syntax::Expr &call);
  Expected<syntax::ExprRef> byBinding(const syntax::Expr &call);

  StringRef device;
  Report &report;
};

/// Whether the release has each function of torch that a rule's result names.
bool hasFunctionsOf(const Profile &release, const syntax::Expr &result);
/// Whether a rule's parameters are those of the schema, or the first few of them.
bool namesParametersOf(const syntax::Statement &rule, const syntax::Schema &schema);

} // namespace ckpt::translate
