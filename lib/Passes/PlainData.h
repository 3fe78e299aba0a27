// Replaces what `weights_only=True` turns away by plain data, where there is an equivalent.
#pragma once

#include "Target/Release.h"

namespace ckpt {

/// Each replacement is a warning, since the code that reads the value may have to change.
Error convertToPlainData(Graph &graph, const fb::RestrictedLoader &loader, Report &report);

} // namespace ckpt
