// A sharded set: one state dict in many files, with an index.
#pragma once

#include "Formats/Format.h"

namespace ckpt {

/// Reads and raises the shards that `graph.input` lists, and joins them into one save.
Error openShards(Graph &graph, Report &report);

/// Refuses a file that is anything but one state dict.
void checkShardable(Graph &graph, Report &report);

/// Splits the state dict into shards, and writes each shard and then the index. The graph must have
/// passed checkShardable.
Error writeShards(Graph &graph, const Output &output);

} // namespace ckpt
