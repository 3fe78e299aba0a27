// The folders of `torch.distributed.checkpoint`.
#pragma once

#include "Formats/Format.h"

namespace ckpt {

Error readDcp(Graph &graph, const Input &input, Report &report);

/// Edits the graph into what writing it as a DCP folder and reading that back would give, and
/// reports what is lost or refused.
Error fitToDcp(Graph &graph, Version target, Report &report);
/// fitToDcp must have run on the graph.
Error writeDcp(Graph &graph, const Output &output);

} // namespace ckpt
