// Opens a sharded set as one state dict, and cuts a state dict into such a set.
#pragma once

#include "Container/ShardIndex.h"
#include "IR/Report.h"
#include "Support/OutputFile.h"

namespace ckpt {

/// The path of the one index in a folder.
Expected<std::string> findIndex(StringRef folder);

/// Reads and raises the shards that `graph.input` lists, and joins them into one save.
Error openShards(Graph &graph, Report &report);

/// Cuts a graph that has passed checkShardable, and is of no further use. `addFile` is called for
/// each shard, and then for the index.
Error writeShards(Graph &graph, uint64_t maxSize, Report &report,
                  function_ref<Error(StringRef name, Producer)> addFile);

} // namespace ckpt
