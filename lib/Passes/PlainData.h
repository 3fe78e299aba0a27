// Replaces what `weights_only=True` turns away by plain data, where there is an equivalent.
#pragma once

#include "Target/Release.h"

namespace ckpt {

/// Each replacement is a warning, since the code that reads the value may have to change.
/// Naming classes in `spelledOut` asks for values as they were: those stay, and any other
/// replacement is refused.
Error convertToPlainData(Graph &graph, const fb::RestrictedLoader &loader, Report &report,
                         const llvm::StringSet<> &spelledOut);

} // namespace ckpt
