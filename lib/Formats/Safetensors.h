// Hugging Face's safetensors: a length, a JSON header, then the elements of each tensor.
#pragma once

#include "IR/Report.h"

namespace ckpt {

/// Why the format cannot hold this entry of a state dict, or nothing if it can.
std::optional<std::string> obstacleToSafetensors(Value *key, Value *value);

/// Keeps the tensors of the one evident state dict, and reports all else as left out.
void fitToSafetensors(Graph &graph, Report &report);

/// Reports what becomes of the file's `__metadata__` in a checkpoint.
void leaveSafetensors(Archive &save, Report &report);

} // namespace ckpt
