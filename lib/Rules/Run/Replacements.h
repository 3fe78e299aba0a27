// Carries out `replace`: puts new values wherever old ones stand.
#pragma once

#include "Rules/Run/PassReporter.h"

#include "llvm/ADT/MapVector.h"

namespace ckpt {

/// Finding all that points at a value takes a walk, so replacements are gathered and made together.
class Replacements {
public:
  Error add(Value *old, Value *replacement);
  /// Applies the pending replacements and clears them. Reports a replacement that is not valid in
  /// its place.
  void apply(PassReporter &reporter);

private:
  llvm::MapVector<Value *, Value *> pending;
};

/// Describes a value without its contents, as in "a dict", so that the report counts the
/// replacements of many values as one finding.
std::string kindOf(Value *value);

/// The classes and functions that stand as values or keys, and not in a call or as a tensor's
/// class.
std::vector<Value *> globalsAsData(Graph &graph);

} // namespace ckpt
