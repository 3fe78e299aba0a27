// Recognises a file that holds one rank's part of a checkpoint.
#pragma once

#include "IR/Graph.h"

namespace ckpt {

/// The field of `__metadata__` in which the Hugging Face writer says where a rank's tensors lie.
constexpr StringRef shardingInfoName = "DCP_SHARDING_INFO";

/// If the graph holds one rank's part of a checkpoint, describes it, as in "one rank's slices of
/// the tensors". Otherwise returns "". This function is for parts whose tensors look ordinary, so
/// it goes by the file's metadata and other entries.
std::string describeUnmarkedPart(Graph &graph);

/// Like describeUnmarkedPart, but also recognizes tensors whose class says that they are shards.
std::string describePart(Graph &graph);

/// Advice for a user who has passed one rank's file: pass the whole folder instead.
std::string adviceForPart(const Graph &graph);

} // namespace ckpt
