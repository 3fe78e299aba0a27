// The `*.index.json` of a sharded set.
#pragma once

#include "IR/Tensor.h"

#include <map>
#include <set>

namespace ckpt {

/// From each key of the state dict to the name of a file beside the index.
using WeightMap = std::map<std::string, std::string, std::less<>>;

bool isShardIndex(StringRef bytes);

/// Refuses a file name that could lead out of the index's folder.
Expected<WeightMap> readShardIndex(StringRef bytes);
/// The files that it lists; none if it cannot be read.
std::set<std::string> shardsListedIn(StringRef bytes);
/// The fields of an index whose information cannot be recovered from the shards.
Expected<std::vector<std::string>> notesInShardIndex(StringRef bytes);

void writeShardIndex(raw_ostream &out, const WeightMap &weights, uint64_t totalSize);

} // namespace ckpt
