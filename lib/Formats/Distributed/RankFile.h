// Recognises a file that holds one rank's part of a checkpoint.
#pragma once

#include "IR/Graph.h"

namespace ckpt {

/// The field of `__metadata__` in which the Hugging Face writer says where a rank's tensors lie.
constexpr StringRef shardingInfoName = "DCP_SHARDING_INFO";

/// What such a file holds, as in "one rank's slices of the tensors"; or "" for any other. Its
/// tensors look like any others, so that only what stands around them tells.
std::string describeUnmarkedPart(Graph &graph);

/// The same, but also for tensors whose class says that they are shards.
std::string describePart(Graph &graph);

/// Says what to give in the place of such a file.
std::string adviceForPart(const Graph &graph);

} // namespace ckpt
