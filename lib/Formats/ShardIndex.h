// The `*.index.json` of a sharded set, and the names that transformers gives its files.
#pragma once

#include "IR/Tensor.h"

#include <map>

namespace ckpt {

/// From each key of the state dict to the name of a file beside the index.
using WeightMap = std::map<std::string, std::string, std::less<>>;

constexpr StringRef indexSuffix = ".index.json";

bool isShardIndex(StringRef bytes);

/// Refuses a file name that could lead out of the index's folder.
Expected<WeightMap> readShardIndex(StringRef bytes);
/// The names of the fields of an index that say more than its shards do.
Expected<std::vector<std::string>> notesInShardIndex(StringRef bytes);

void writeShardIndex(raw_ostream &out, const WeightMap &weights, uint64_t totalSize);

/// The names of `count` shards, and then that of their index.
std::vector<std::string> shardNames(StringRef stem, StringRef suffix, size_t count);

} // namespace ckpt
