// Checks the names and objects of a checkpoint against the packages that an interpreter has.
#pragma once

#include "IR/Report.h"

namespace ckpt {

struct CodeFinding {
  enum class Kind : uint8_t {
    Module,    ///< The package lacks the module.
    Name,      ///< The module lacks the name.
    Attribute, ///< Every call reads an attribute that the objects lack.
    Doubt,     ///< Some calls may.
    Unread,    ///< `__init__` sets one that nothing is seen to read.
    Unchecked, ///< The source cannot show whether the name is there.
  };

  std::string fullName() const { return module + "." + name; }

  Kind kind = Kind::Unchecked;
  std::string module, name, attribute;
  /// The modules that define a missing name now.
  std::vector<std::string> places;
  /// The attribute's value for the default arguments of `__init__`, as a rule writes it.
  std::optional<std::string> fallback;
};

/// Whether a dotted name from a file can stand unquoted in source code or in a rule.
bool canBeNamed(StringRef name);

/// The interpreter parses source, and imports nothing that the file names. A package that it lacks
/// may be the user's own, and gives no finding.
Expected<std::vector<CodeFinding>> readInstalledCode(Graph &graph, StringRef interpreter);

/// Refuses what is sure to fail there, and warns of what may.
Error checkInstalledCode(Graph &graph, StringRef interpreter, StringRef input, Report &report);

} // namespace ckpt
