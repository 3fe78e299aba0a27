// Carries out `replace`: puts new values wherever old ones stand.
#pragma once

#include "Rules/Run/PassReporter.h"

#include "llvm/ADT/MapVector.h"

namespace ckpt {

/// Finding all that points at a value takes a walk, so replacements are gathered and made together.
class Replacements {
public:
  Error add(Value *old, Value *replacement);
  /// Makes them, and forgets them. What cannot take its new place is reported.
  void apply(PassReporter &reporter);

private:
  llvm::MapVector<Value *, Value *> pending;
};

/// As in "a dict": without the contents, so that the replacements of many values count together.
std::string kindOf(Value *value);

/// The classes and functions that stand as values or keys, and not in a call or as a tensor's
/// class.
std::vector<Value *> globalsAsData(Graph &graph);

} // namespace ckpt
