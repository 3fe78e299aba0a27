// Hugging Face's safetensors: a length, a JSON header, then the elements of each tensor.
#pragma once

#include "IR/Graph.h"

namespace ckpt {

bool isSafetensors(StringRef bytes);

/// The result is an OrderedDict of raised tensors, in the order of the header.
Expected<Archive *> readSafetensors(Graph &graph, StringRef bytes);

/// Why the format cannot hold this entry of a state dict, or nothing if it can.
std::optional<std::string> obstacleToSafetensors(Value *key, Value *value);

/// Writes a dict that has not been lowered, and none of whose entries meets an obstacle.
Error writeSafetensors(raw_ostream &out, Graph &graph, Archive &save);

} // namespace ckpt
