// Joins the chunks of a distributed checkpoint. Those of tensors stay unread.
#include "BuiltIn/BuiltIn.h"
#include "Container/Container.h"
#include "Formats/Distributed/Assembly.h"
#include "Formats/Distributed/Dcp.h"
#include "Formats/Distributed/DcpIndex.h"
#include "IR/Losses.h"
#include "IR/Paths.h"
#include "Support/Streams.h"
#include "Support/Text.h"
#include "Torch/SavedTensor.h"

#include "llvm/ADT/SmallVectorExtras.h"

namespace ckpt {
namespace {

/// Where Lightning keeps all that is neither a model nor an optimizer.
constexpr StringRef lightningName = "meta.pt";

/// Nests values by their paths, as `torch.distributed.checkpoint` does.
class Tree {
public:
  explicit Tree(Graph &graph) : graph(graph) {}

  Error put(ArrayRef<Value *> path, Value *value) {
    Node *owner = root;
    for (auto [step, next] : llvm::zip(path, path.drop_front())) {
      Value *inner = TRY(at(*owner, step));
      if (!inner) {
        inner = isa<Int>(next) ? static_cast<Node *>(graph.list({})) : graph.node<Dict>();
        isOwn[inner] = true;
        set(*owner, step, inner);
      }
      if (!isOwn.lookup(inner) || isa<List>(inner) != isa<Int>(next))
        return fail("its path leads through another value");
      owner = cast<Node>(inner);
    }
    if (TRY(at(*owner, path.back())))
      return fail("another value has the same path");
    set(*owner, path.back(), value);
    return Error::success();
  }

  Graph &graph;
  Dict *root = graph.node<Dict>();

private:
  /// Null for a free place, which in a list holds None.
  Expected<Value *> at(Node &owner, Value *step) {
    if (isa<Dict>(owner))
      return Table::of(&owner).get(step);
    uint64_t position = *intOf(step);
    TRY(graph.budget.spend(position - std::min(position, owner.size()), "its lists"));
    while (owner.size() <= position)
      owner.append(graph.none());
    return isa<None>(owner.values()[position]) ? nullptr : owner.values()[position];
  }

  static void set(Node &owner, Value *step, Value *value) {
    if (isa<Dict>(owner))
      Table::of(&owner).add(step, value);
    else
      owner.setValueAt(*intOf(step), value);
  }

  SideTable<bool> isOwn;
};

class DcpReader {
public:
  DcpReader(Graph &graph, const Input &input) : graph(graph), input(input) {}

  Error run() {
    std::vector<std::string> indexes = TRY(findDcpIndex(input.names));
    for (const std::string &name : indexes)
      for (DcpItem &item : TRY(readDcpIndex(folder, name)))
        TRY(add(std::move(item), name));
    if (indexes[0] != dcpIndexName)
      nextIndex = formatted("__{0}{1}", indexes.size(), dcpIndexName);

    std::vector<SmallVector<Archive *, 1>> saves(items.size());
    for (auto [entry, own] : llvm::zip(items, saves))
      if (!entry.second.dtype)
        for (const DcpChunk &chunk : entry.second.chunks)
          own.push_back(TRY(within(quote(entry.first), readValue(entry.second, chunk))));
    Archive *lightning =
        input.names.contains(lightningName) ? TRY(folder.readFile(lightningName)) : nullptr;
    TRY(folder.raiseAll());

    Tree tree(graph);
    for (auto [entry, own] : llvm::zip(items, saves)) {
      const DcpItem &item = entry.second;
      Value *value = item.dtype ? TRY(within(quote(item.key), join(item))) : choose(item, own);
      TRY(within(quote(item.key), tree.put(item.path, value)));
    }
    if (lightning && !isPlainDict(lightning->root()))
      return fail("{0} holds {1}, not a dict", quote(lightningName), describe(lightning->root()));
    for (Table rest = Table::of(lightning ? lightning->root() : nullptr);
         Entry entry : rest.entries())
      TRY(within(describe(entry.key) + " of " + quote(lightningName),
                 tree.put(entry.key, entry.value)));
    folder.finish(tree.root);
    if (!differing.empty())
      graph.doubts.push_back({losses::otherRanks, "the ranks have saved different values of " +
                                                      listSome(differing, quote) +
                                                      ", and only the first rank's would be kept"});
    return Error::success();
  }

private:
  /// With `use_collectives=False`, each rank lists what it has itself.
  Error add(DcpItem item, StringRef index) {
    auto [known, isNew] = items.try_emplace(item.key);
    DcpItem &first = known->second;
    if (isNew) {
      first = std::move(item);
      return Error::success();
    }
    if (first.dtype != item.dtype || first.shape != item.shape)
      return fail("{0} gives {1} another type or size than the ranks before it", quote(index),
                  quote(item.key));
    llvm::append_range(first.chunks, item.chunks);
    return Error::success();
  }

  Expected<StringRef> bytesOf(const DcpChunk &chunk) {
    StringRef file = TRY(folder.open(chunk.file)).bytes;
    if (chunk.start + chunk.length > file.size())
      return fail("the file {0} is cut short: it ends at byte {1}, and a chunk at byte {2}",
                  quote(chunk.file), file.size(), chunk.start + chunk.length);
    return file.substr(chunk.start, chunk.length);
  }

  Expected<Archive *> readValue(const DcpItem &item, const DcpChunk &chunk) {
    StringRef bytes = TRY(bytesOf(chunk));
    auto read = [&]() -> Expected<Archive *> {
      if (chunk.zstd) {
        auto produce = [&](raw_ostream &out) {
          return decompressZstd(out, bytes,
                                bytes.size() * limits::growthRatio + limits::baseValues);
        };
        uint64_t size = TRY(measure(produce));
        TRY(graph.budget.spend(size / 32, "its compressed values"));
        bytes = TRY(graph.keep(size, produce));
      }
      TRY(graph.budget.spend(Budget::costOf(item.key) + bytes.size() / 32, "its values"));
      if (!startsLikeCheckpoint(bytes))
        return fail("it does not start as what torch.save writes");
      return folder.read(bytes);
    };
    return within(formatted("{0} from byte {1}", quote(chunk.file), chunk.start), read());
  }

  /// Of the values that the ranks have saved under one key.
  Value *choose(const DcpItem &item, ArrayRef<Archive *> saves) {
    auto written = [&](Archive *save) {
      std::string bytes;
      llvm::raw_string_ostream out(bytes);
      return llvm::errorToBool(writeSave(out, graph, *save)) ? std::to_string(save->id) : bytes;
    };
    if (saves.size() > 1 && !llvm::all_equal(llvm::map_to_vector(saves, written)))
      differing.push_back(item.key.str());
    return saves[0]->root();
  }

  Expected<Tensor *> join(const DcpItem &item) {
    std::vector<TensorBlock> blocks;
    for (const DcpChunk &chunk : item.chunks) {
      auto *source = graph.make<SourceData>(TRY(bytesOf(chunk)));
      source->record = item.key;
      blocks.push_back({chunk.offsets,
                        graph.make<SavedTensorData>(source, *item.dtype, chunk.sizes, chunk.zstd),
                        chunk.file});
    }
    return blamingFile(nextIndex, assembleTensor(graph, *item.dtype, item.shape, blocks));
  }

  Graph &graph;
  const Input &input;
  RankFolder folder{graph, input.path};
  llvm::MapVector<StringRef, DcpItem> items;
  /// Where each rank has an index: that of the rank after the last.
  std::string nextIndex;
  std::vector<std::string> differing;
};

} // namespace

Error readDcp(Graph &graph, const Input &input, Report &) {
  TRY(DcpReader(graph, input).run());
  return Definitions(graph).run("number-optimizer-state");
}

} // namespace ckpt
