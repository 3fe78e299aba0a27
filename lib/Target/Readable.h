// Checks whether a release reads a file's container, pickle and encodings as they are.
#pragma once

#include "Target/Release.h"

namespace ckpt {

/// Reports an error for everything that stops `target` from rebuilding the file's tensors and
/// strings. `python` is the version of Python that loads the file, if that is known.
void checkReadable(Graph &graph, const Release &target, std::optional<Version> python,
                   Report &report);

/// Reports as errors what stops `loader` from taking the file as it is.
void checkRestricted(Graph &graph, const fb::RestrictedLoader &loader, Report &report);

} // namespace ckpt
