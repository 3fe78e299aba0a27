// Finds declarations and calls in the source that TorchScript prints into an archive.
#pragma once

#include "Script/Script.h"

#include <map>
#include <set>

namespace ckpt {

struct ScriptClass {
  std::set<StringRef> parameters;
  /// Not declared before 1.6, where each tensor that is no parameter counts as a buffer.
  std::optional<std::set<StringRef>> buffers;
  bool isModule = false, hasSetState = false;
};

/// The classes of one source file, by name.
std::map<StringRef, ScriptClass> classesOf(StringRef source);

/// Adds the operators that `source` calls, such as "aten::conv2d".
void collectOperators(StringRef source, ScriptOperators &operators);

} // namespace ckpt
