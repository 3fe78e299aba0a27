// The `.metadata` of a distributed checkpoint, which says where each chunk of each value lies.
#pragma once

#include "Formats/Distributed/RankFolder.h"

namespace ckpt {

constexpr StringRef dcpIndexName = ".metadata";

/// A range of a file that holds one whole save.
struct DcpChunk {
  /// Empty for a value that is no tensor.
  ArrayRef<int64_t> offsets, sizes;
  StringRef file;
  uint64_t start, length;
  bool zstd = false;
};

struct DcpItem {
  StringRef key;
  /// The dict keys (strings) and list positions (integers) that lead to the value.
  ArrayRef<Value *> path;
  /// Null for a value that is no tensor.
  const DType *dtype = nullptr;
  ArrayRef<int64_t> shape;
  SmallVector<DcpChunk, 1> chunks;
};

/// The files that make up the index: `.metadata`, or else one for each rank. Fails if one is
/// missing.
Expected<std::vector<std::string>> findDcpIndex(const FolderNames &names);

/// The strings, arrays and values in the result belong to `folder.graph`.
Expected<std::vector<DcpItem>> readDcpIndex(RankFolder &folder, StringRef name);

/// Builds the index of `items` as the only save of the empty `graph`, in a form that all releases
/// from 2.3 on read.
Error buildDcpIndex(Graph &graph, ArrayRef<DcpItem> items);

} // namespace ckpt
