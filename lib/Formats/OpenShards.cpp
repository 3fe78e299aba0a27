#include "Container/Extras.h"
#include "Formats/Formats.h"
#include "Formats/ShardIndex.h"
#include "Formats/Shards.h"
#include "IR/Losses.h"
#include "IR/Paths.h"
#include "IR/Views.h"
#include "Support/Errors.h"
#include "Support/Text.h"
#include "Torch/Raise.h"

#include "llvm/ADT/StringSet.h"
#include "llvm/Support/Path.h"

#include <set>

namespace ckpt {
namespace {

/// The index's own path is not resolved: in Hugging Face's cache, it and its shards are links into
/// a folder where they have other names.
Expected<Archive *> readShard(Graph &graph, StringRef name) {
  llvm::SmallString<128> path = llvm::sys::path::parent_path(graph.input->path());
  llvm::sys::path::append(path, name);
  graph.shards.push_back(&graph.keep(TRY(MappedFile::open(path))));
  Input shard{path, graph.shards.back()->bytes(), graph.shards.back()};
  auto saves = TRY(saveFormatOf(shard).readSaves(graph, shard.bytes));
  if (saves.size() > 1)
    return fail("it holds {0} saves, not one", saves.size());
  if (!graph.saves.empty() && saves[0]->container != graph.saves[0]->container)
    return fail("its container is {0}, and that of the shards before it {1}",
                nameOf(saves[0]->container), nameOf(graph.saves[0]->container));
  return saves[0];
}

class Joiner {
public:
  Joiner(Graph &graph, const WeightMap &weights, Report &report)
      : graph(graph), weights(weights), report(report) {}

  Error add(StringRef name, Archive &shard) {
    if (!isa<Dict>(shard.root()) && !isOrderedDict(shard.root()))
      return fail("it holds {0}, not a state dict", describe(shard.root()));
    for (Entry entry : Table::of(shard.root()).entries())
      TRY(addEntry(name, entry));
    for (Table attributes = Table::attributesOf(shard.root());
         Entry attribute : attributes.entries()) {
      if (textOf(attribute.key) != "_metadata")
        return fail("its dict has the attribute {0}", describe(attribute.key));
      for (Entry version : Table::of(attribute.value).entries())
        if (versioned.insert(Step{.key = version.key}.str()).second)
          versions->setItem(version.key, version.value);
    }
    for (auto [key, value] : shard.metadata)
      if (metadata.insert({key, value}).first->second != value)
        graph.unkept.push_back(
            {losses::fileMetadata,
             "a second value of the __metadata__ " + quote(key) + ", in which the shards differ"});
    takeExtras(graph, shard);
    return Error::success();
  }

  Expected<Archive *> finish(Container container) {
    for (const auto &[key, file] : weights)
      if (!homes.contains(key))
        return fail("the index puts {0} in {1}, which does not hold it", quote(key), quote(file));
    if (!versioned.empty()) {
      auto *attributes = graph.node<Dict>();
      attributes->setItem(graph.text("_metadata"), versions);
      dict->setState(attributes);
    }
    Archive *save = graph.archive(container, dict);
    save->metadata = graph.keep(metadata.getArrayRef());
    return save;
  }

private:
  Error addEntry(StringRef shard, Entry entry) {
    auto key = textOf(entry.key);
    if (!key)
      return fail("its key {0} is not text", describe(entry.key));
    if (auto [home, fresh] = homes.try_emplace(*key, shard); !fresh)
      return fail("{0} is in {1} too", quote(*key), quote(home->second));
    auto listed = weights.find(std::string_view(*key));
    if (listed == weights.end())
      report.warning("the index does not list this entry of a shard, which is kept", entry.value);
    else if (listed->second != shard)
      return fail("it holds {0}, which the index puts in {1}", quote(*key), quote(listed->second));
    dict->setItem(entry.key, entry.value);
    return Error::success();
  }

  Graph &graph;
  const WeightMap &weights;
  Report &report;
  Object *dict = graph.orderedDict(), *versions = graph.orderedDict();
  llvm::StringMap<StringRef> homes;
  llvm::StringSet<> versioned;
  llvm::MapVector<StringRef, StringRef> metadata;
};

} // namespace

Error openShards(Graph &graph, Report &report) {
  WeightMap weights = TRY(within("the index", readShardIndex(graph.input->bytes())));
  if (auto notes = TRY(within("the index", notesInShardIndex(graph.input->bytes())));
      !notes.empty())
    graph.unkept.push_back({losses::fileMetadata, "the index's " + listSome(notes, quote)});
  std::set<StringRef> names;
  for (const auto &[key, file] : weights)
    names.insert(file);
  for (StringRef name : names)
    graph.saves.push_back(TRY(within("shard " + quote(name), readShard(graph, name))));
  TRY(raise(graph));
  Locator locator(graph, report);
  Joiner joiner(graph, weights, report);
  for (auto [name, shard] : llvm::zip(names, graph.saves))
    TRY(within("shard " + quote(name), joiner.add(name, *shard)));
  graph.saves = {TRY(joiner.finish(graph.saves[0]->container))};
  return Error::success();
}

} // namespace ckpt
