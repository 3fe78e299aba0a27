// The folders of `torch.distributed.checkpoint`.
#pragma once

#include "Formats/Format.h"

namespace ckpt {

Error readDcp(Graph &graph, const Input &input, Report &report);

/// Makes the graph into what reading its folder would give, and reports what is lost or refused.
Error fitToDcp(Graph &graph, Version target, Report &report);
/// For a graph that has been fitted.
Error writeDcp(Graph &graph, const Output &output);

} // namespace ckpt
