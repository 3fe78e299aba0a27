#include "Formats/Distributed/RankFile.h"

#include "BuiltIn/BuiltIn.h"
#include "Formats/Distributed/Zero.h"
#include "Formats/WeightsName.h"
#include "Support/Text.h"

#include "llvm/Support/Path.h"

namespace ckpt {

std::string describeUnmarkedPart(Graph &graph) {
  if (!graph.joinedFrom.empty() || graph.saves.size() != 1)
    return "";
  const Archive &save = *graph.saves[0];
  // One process alone writes whole tensors with that field too, under transformers' names.
  StringRef name = graph.input ? llvm::sys::path::filename(graph.input->path()) : "";
  if (llvm::is_contained(llvm::make_first_range(save.metadata), shardingInfoName) &&
      !WeightsName::ofPart(name))
    return "one rank's slices of the tensors";
  return describeZeroPart(save.root()).str();
}

std::string describePart(Graph &graph) {
  if (std::string what = describeUnmarkedPart(graph); !what.empty())
    return what;
  if (llvm::none_of(graph.allGlobals(),
                    [](Global *name) { return name->isUnder("torch.distributed"); }))
    return "";
  Definitions definitions(graph);
  // A refused conversion may have dropped them from the result already.
  for (Node *node : graph.nodes().vec())
    if (classOf(node) && classOf(node)->isTorchs &&
        llvm::expectedToOptional(definitions.call("is_one_part", node)) == graph.boolean(true))
      return "one rank's shards of the tensors";
  return "";
}

std::string adviceForPart(const Graph &graph) {
  return "to join the ranks, give the folder with all their files instead" +
         (graph.input ? ": " + shellWord(folderOf(graph.input->path())) : "");
}

} // namespace ckpt
