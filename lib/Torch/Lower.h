// Spells raised nodes as the calls that rebuild them, each in the encoding that it names.
#pragma once

#include "IR/Graph.h"

namespace ckpt {

/// Leaves only what the container of each save writes by itself: storages, and tar's tensors.
Error lower(Graph &graph);

} // namespace ckpt
