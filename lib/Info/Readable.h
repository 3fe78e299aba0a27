// Checks whether a release reads a file's container, pickle and encodings as they are.
#pragma once

#include "Passes/Pipeline.h"

namespace ckpt {

/// Reports as errors what stops the plan's target from rebuilding the file's tensors and strings.
void checkReadable(Graph &graph, const Plan &plan, Report &report);

/// Reports as errors what stops `loader` from taking the file as it is.
void checkRestricted(Graph &graph, const fb::RestrictedLoader &loader, Report &report);

} // namespace ckpt
