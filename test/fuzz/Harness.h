// What the fuzz targets do with an input that a parser has accepted.
#pragma once

#include "Passes/Registry.h"

extern "C" int LLVMFuzzerTestOneInput(const uint8_t *data,
                                      size_t size); // NOLINT: libFuzzer's name.

namespace ckpt {

/// Each target defines this. An error is a clean refusal, and no finding.
Error fuzz(StringRef bytes);

/// Raises what was read, and takes it through the work of ckpt-info and of ckpt-opt, with options
/// that depend on `bytes`. Aborts if a text or a checkpoint that was written cannot be read.
Error exerciseGraph(Graph &graph, StringRef bytes);

/// Loads a rule file or pack, and runs its examples, and its passes on a small checkpoint.
Error exerciseRules(StringRef bytes);

} // namespace ckpt
