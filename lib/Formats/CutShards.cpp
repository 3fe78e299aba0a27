#include "Formats/Formats.h"
#include "Formats/ShardIndex.h"
#include "Formats/Shards.h"
#include "Formats/WeightsName.h"
#include "IR/Paths.h"
#include "IR/Subjects.h"
#include "IR/Views.h"
#include "IR/Walk.h"
#include "Support/Errors.h"
#include "Support/Text.h"

#include "llvm/ADT/IntEqClasses.h"
#include "llvm/Support/JSON.h"

namespace ckpt {
namespace {

/// Entries of the state dict that go into one file.
struct Group {
  std::vector<size_t> entries;
  uint64_t size = 0;
};

std::vector<Group> groupSingly(ArrayRef<Entry> entries) {
  std::vector<Group> groups;
  for (auto [index, entry] : llvm::enumerate(entries)) {
    auto *tensor = cast<Tensor>(entry.value);
    groups.push_back({{index}, tensor->elementCount() * tensor->dtype->size});
  }
  return groups;
}

/// A tie survives only within one file, so the entries that share a storage stay together.
std::vector<Group> groupByStorage(ArrayRef<Entry> entries) {
  llvm::IntEqClasses ties(entries.size());
  llvm::DenseMap<Storage *, size_t> firstUsers;
  std::vector<uint64_t> sizes(entries.size());
  for (auto [index, entry] : llvm::enumerate(entries))
    walk(entry.value, [&](Node &node) {
      auto *storage = dyn_cast<Storage>(&node);
      if (!storage || storage->base())
        return;
      auto [first, fresh] = firstUsers.try_emplace(storage, index);
      sizes[index] += fresh ? storage->bytes() : 0;
      ties.join(first->second, index);
    });
  ties.compress();
  std::vector<Group> groups(ties.getNumClasses());
  for (auto [index, size] : llvm::enumerate(sizes)) {
    groups[ties[index]].entries.push_back(index);
    groups[ties[index]].size += size;
  }
  return groups;
}

/// Deals out `_metadata`. Loading a shard asks every module for its version, and takes one that is
/// missing for 1. So each shard gets all other versions, and the 1 of its own modules.
class Versions {
public:
  Versions(Graph &graph, Table all) : graph(graph), all(all) {
    for (Entry entry : all.entries())
      if (Table facts = Table::of(entry.value);
          !facts || facts.node()->size() != 1 || intOf(facts.get("version")) != 1)
        forAll.push_back(entry);
  }

  Value *forKeys(Table shard) const {
    Table part = Table::of(graph.orderedDict());
    for (Entry entry : forAll)
      part.add(entry.key, entry.value);
    for (Entry entry : shard.entries())
      for (StringRef path = *textOf(entry.key); !path.empty();)
        if (Value *facts = all.get(path = splitKey(path).first))
          part.set(graph.text(path), facts);
    return part.node();
  }

private:
  Graph &graph;
  Table all;
  std::vector<Entry> forAll;
};

} // namespace

void checkShardable(Graph &graph, Report &report) {
  if (!checkOneSave(graph, report))
    return;
  Archive &save = *graph.saves[0];
  const Subjects &subjects = *graph.subjects();
  if (!subjects.allModules().empty() || subjects.stateDicts.size() != 1 ||
      subjects.stateDicts[0] != save.root())
    report.error("a sharded set is one state dict, and this file is something else");
  else if (!isa<Dict>(save.root()) && !isOrderedDict(save.root()))
    report.error("only a dict or an OrderedDict can be cut into shards", save.root());
  else if (save.container == Container::Pickle)
    report.error("shards are for torch.load, which does not read a plain pickle");
  for (Entry entry : Table::of(save.root()).entries())
    if (auto name = textOf(entry.key); name && !llvm::json::isUTF8(*name))
      report.error("an index is JSON, which cannot hold the key " + quote(*name));
}

Error writeShards(Graph &graph, const Output &output) {
  const SaveFormat &format = formatOf(graph);
  uint64_t maxSize = output.maxShardSize;
  Report &report = output.report;
  Archive &whole = *graph.saves[0];
  llvm::MapVector<StringRef, Entry> byKey;
  for (Entry entry : Table::of(whole.root()).entries())
    byKey[*textOf(entry.key)] = entry;
  auto entries = llvm::to_vector(llvm::make_second_range(byKey));

  uint64_t totalSize = 0;
  std::vector<Group> shards(1);
  for (const Group &group :
       (format.traits.holdsBareTensors ? groupSingly : groupByStorage)(entries)) {
    if (!shards.back().entries.empty() && shards.back().size + group.size > maxSize)
      shards.emplace_back();
    llvm::append_range(shards.back().entries, group.entries);
    shards.back().size += group.size;
    totalSize += group.size;
  }
  bool hasIndex = shards.size() > 1 || output.indexesOneShard;
  std::string indexName = output.names->index(format);
  if (hasIndex)
    report.change("shard",
                  formatted("cut into {0} shards, listed in {1}", shards.size(), indexName));
  if (size_t large = llvm::count_if(shards, [&](const Group &g) { return g.size > maxSize; }))
    report.note(formatted("{0} of the shards exceed --max-shard-size, since no tensor is cut, and "
                          "none is parted from those that share its storage",
                          large));

  WeightMap weights;
  Table attributes = Table::attributesOf(whole.root());
  Table metadata = Table::of(attributes.get("_metadata"));
  Versions versions(graph, metadata);
  for (auto [position, shard] : llvm::enumerate(shards)) {
    std::string name = hasIndex ? output.names->shard(format, position + 1, shards.size())
                                : output.names->file(format);
    Table part = Table::of(isa<Dict>(whole.root()) ? static_cast<Node *>(graph.node<Dict>())
                                                   : graph.orderedDict());
    llvm::sort(shard.entries);
    for (size_t index : shard.entries) {
      part.add(entries[index].key, entries[index].value);
      weights[textOf(entries[index].key)->str()] = name;
    }
    if (attributes) {
      auto *state = graph.node<Dict>();
      state->fillLike(*attributes.node());
      // The first shard keeps it whole, so that joining the set gives it back in its order.
      if (metadata && &shard != shards.data())
        Table::of(state).set(graph.text("_metadata"), versions.forKeys(part));
      part.node()->setState(state);
    }
    Archive *save = graph.clone(whole);
    save->setRoot(part.node());
    TRY(output.addFile(
        name, [&](raw_ostream &out) { return format.writeSave(out, graph, *save); }, save));
  }
  if (!hasIndex)
    return Error::success();
  return output.addFile(
      indexName,
      [&](raw_ostream &out) {
        writeShardIndex(out, weights, totalSize);
        return Error::success();
      },
      nullptr);
}

} // namespace ckpt
