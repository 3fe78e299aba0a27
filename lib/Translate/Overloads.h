// Finds the overload of an operator that a call means, by the types of its arguments.
#pragma once

#include "Syntax/Schema.h"
#include "Target/Profiles.h"
#include "Translate/Rulebook.h"

#include <map>

namespace ckpt::translate {

struct BoundCall {
  const syntax::Schema *schema = nullptr;
  /// One for each argument of the schema, followed by any variadic ones.
  syntax::Exprs arguments;
  syntax::TypeRef result;
  /// The type of an argument is unknown, and other overloads fit as well.
  bool isAmbiguous = false;
};

class Overloads {
public:
  Overloads(const Profiles &profiles, const Rulebook &rules) : profiles(profiles), rules(rules) {}

  /// The overloads that each release has, the newest first, after any that the rules add.
  std::vector<ArrayRef<syntax::Schema>> of(const std::string &name);
  /// Binds the call using the overloads of the newest release that accepts these arguments.
  std::optional<BoundCall> bind(const std::string &name, const syntax::Exprs &arguments);
  bool isTakenBy(const Profile &release, const std::string &name, const syntax::Exprs &arguments);

private:
  ArrayRef<syntax::Schema> parsed(const fb::Operator &facts);

  const Profiles &profiles;
  const Rulebook &rules;
  std::map<const void *, std::vector<syntax::Schema>> schemas;
};

/// Whether a value of that type is what `pattern` asks for, without any conversion.
bool fitsAsItIs(const syntax::TypeRef &pattern, const syntax::TypeRef &type);

} // namespace ckpt::translate
