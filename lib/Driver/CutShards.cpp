#include "Container/Container.h"
#include "Driver/Shards.h"
#include "IR/Views.h"
#include "IR/Walk.h"
#include "Support/Errors.h"
#include "Support/Text.h"
#include "Torch/Lower.h"

#include "llvm/ADT/IntEqClasses.h"

namespace ckpt {
namespace {

/// Entries of the state dict that go into one file.
struct Group {
  std::vector<size_t> entries;
  uint64_t size = 0;
};

/// In safetensors each tensor stands alone.
std::vector<Group> groupSingly(ArrayRef<Mutation> entries) {
  std::vector<Group> groups;
  for (auto [index, entry] : llvm::enumerate(entries)) {
    auto *tensor = cast<Tensor>(entry.value);
    groups.push_back({{index}, tensor->elementCount() * tensor->dtype->size});
  }
  return groups;
}

/// A tie survives only within one file, so the entries that share a storage stay together.
std::vector<Group> groupByStorage(ArrayRef<Mutation> entries) {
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

} // namespace

Error writeShards(Graph &graph, uint64_t maxSize, Report &report,
                  function_ref<Error(StringRef name, Producer)> addFile) {
  Archive &whole = *graph.saves.pop_back_val();
  llvm::MapVector<StringRef, Mutation> byKey;
  for (Mutation &entry : Table::of(whole.root()).entries())
    byKey[*textOf(entry.key)] = entry;
  auto entries = llvm::to_vector(llvm::make_second_range(byKey));
  bool safetensors = whole.container == Container::Safetensors;

  uint64_t totalSize = 0;
  std::vector<Group> shards(1);
  for (const Group &group : (safetensors ? groupSingly : groupByStorage)(entries)) {
    if (!shards.back().entries.empty() && shards.back().size + group.size > maxSize)
      shards.emplace_back();
    llvm::append_range(shards.back().entries, group.entries);
    shards.back().size += group.size;
    totalSize += group.size;
  }
  std::vector<std::string> names = shardNames(whole.container, shards.size());
  report.change("shard",
                formatted("cut into {0} shards, listed in {1}", shards.size(), names.back()));
  if (size_t large = llvm::count_if(shards, [&](const Group &g) { return g.size > maxSize; }))
    report.note(formatted("{0} of the shards exceed --max-shard-size, since no tensor is cut, and "
                          "none is parted from those that share its storage",
                          large));

  WeightMap weights;
  // Each shard starts as the emptied dict, which still has its `_metadata`.
  Table::of(whole.root()).assign({});
  for (auto [shard, name] : llvm::zip(shards, names)) {
    Archive *save = graph.saves.emplace_back(graph.clone(whole));
    if (auto *dict = dyn_cast<Dict>(whole.root()))
      save->root() = graph.clone(*dict);
    else
      save->root() = graph.clone(*cast<Object>(whole.root()));
    llvm::sort(shard.entries);
    for (size_t index : shard.entries) {
      Table::of(save->root()).add(entries[index].key, entries[index].value);
      weights[textOf(entries[index].key)->str()] = name;
    }
  }
  if (!safetensors)
    TRY(lower(graph));
  for (auto [save, name] : llvm::zip(graph.saves, names))
    TRY(addFile(name, [&](raw_ostream &out) { return writeSave(out, graph, *save); }));
  return addFile(names.back(), [&](raw_ostream &out) {
    writeShardIndex(out, weights, totalSize);
    return Error::success();
  });
}

} // namespace ckpt
