// Proves that a module of the archive computes what a class of torch.nn computes.
#pragma once

#include "Target/Release.h"
#include "Translate/Instances.h"

namespace ckpt::translate {

struct RealLayer {
  /// Its children are reached by their positions.
  bool isIndexed = false;
};
using RealLayers = llvm::DenseMap<const ScriptClass *, RealLayer>;

/// Returns the classes for which every instance is proven, and sets `layer` in those instances.
RealLayers findRealLayers(std::deque<Instance> &instances, Checker &checker, const Release &target);

/// The last part of a class's or a function's full name.
inline StringRef lastNameOf(StringRef name) { return name.substr(name.rfind('.') + 1); }

} // namespace ckpt::translate
