// Checks the names and objects of a checkpoint against the packages that an interpreter has.
#pragma once

#include "IR/Report.h"

namespace ckpt {

struct CodeFinding {
  enum class Kind : uint8_t {
    Module,    ///< The package lacks the module.
    Name,      ///< The module lacks the name.
    Attribute, ///< Every call reads an attribute that the saved objects lack.
    Doubt,     ///< Some calls may read such an attribute.
    Unread,    ///< `__init__` sets such an attribute, but no code is seen to read it.
    Unchecked, ///< The source cannot show whether the name is there.
  };

  std::string fullName() const { return module + "." + name; }

  Kind kind = Kind::Unchecked;
  std::string module, name, attribute;
  /// For a missing name: the modules that define it now.
  std::vector<std::string> places;
  /// The value that `__init__` gives the attribute when called with default arguments, as an
  /// expression of the rule language.
  std::optional<std::string> fallback;
};

/// Whether a dotted name from a file can stand unquoted in source code or in a rule.
bool canBeNamed(StringRef name);

/// Has the interpreter parse the source of its packages. It imports nothing that the checkpoint
/// names. A package that is not installed gives no finding, since it may be the user's own code.
Expected<std::vector<CodeFinding>> readInstalledCode(Graph &graph, StringRef interpreter);

/// Refuses what is sure to fail in that interpreter, and warns of what may fail.
Error checkInstalledCode(Graph &graph, StringRef interpreter, StringRef input, Report &report);

} // namespace ckpt
