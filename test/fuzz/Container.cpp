// Fuzzes the readers of zip, tar, streams, safetensors, shard indexes and TorchScript.
#include "Container/Container.h"
#include "Container/Script.h"
#include "Container/ShardIndex.h"
#include "Driver/Files.h"
#include "Harness.h"

namespace ckpt {

Error fuzz(StringRef bytes) {
  if (isShardIndex(bytes))
    return readShardIndex(bytes).takeError();
  Graph graph;
  Report report;
  if (TRY(inspectScript(bytes))) {
    graph.saves = {TRY(readScriptWeights(graph, bytes, report))};
    return exerciseGraph(graph, bytes);
  }
  auto saves = readSaves(graph, bytes);
  if (!saves)
    return nameLosses(saves.takeError(), graph, report);
  graph.saves = *saves;
  return exerciseGraph(graph, bytes);
}

} // namespace ckpt
