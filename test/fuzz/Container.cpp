// Fuzzes the readers of zip, tar, streams, safetensors, shard indexes and TorchScript.
#include "Formats/Formats.h"
#include "Formats/ShardIndex.h"
#include "Harness.h"
#include "Script/Script.h"

namespace ckpt {

Error fuzz(StringRef bytes) {
  // An index would have the files beside it opened.
  if (isShardIndex(bytes))
    return readShardIndex(bytes).takeError();
  Graph graph;
  Report report;
  Input input{"", bytes, nullptr, /*forWeights=*/TRY(inspectScript(bytes)).has_value()};
  TRY(formatOf(input).read(graph, input, report));
  return exerciseGraph(graph, bytes);
}

} // namespace ckpt
