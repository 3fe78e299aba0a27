#include "Formats/Distributed/DcpIndex.h"

#include "BuiltIn/BuiltIn.h"
#include "IR/Paths.h"
#include "Support/Text.h"

namespace ckpt {
namespace {

Expected<Value *> fieldOf(Value *object, StringRef name) {
  if (Value *found = Table::attributesOf(object).get(name))
    return found;
  return fail("{0} has no {1}", describe(object), name);
}

/// Goes by the names of fields, which have outlasted those of the classes.
class IndexReader {
public:
  IndexReader(Graph &graph, Graph &index) : graph(graph), definitions(index) {}

  Expected<std::vector<DcpItem>> run(Value *root) {
    Table described = Table::of(TRY(fieldOf(root, "state_dict_metadata")));
    Table stored = Table::of(Table::attributesOf(root).get("storage_data"));
    Table paths = Table::of(Table::attributesOf(root).get("planner_data"));
    if (!described || !stored)
      return fail(
          "it has no storage_data: it is from torch 1.12, or from a writer of another kind");
    for (Entry entry : stored.entries()) {
      Value *offset = Table::attributesOf(entry.key).get("offset");
      places[placeKey(textOf(TRY(fieldOf(entry.key, "fqn"))).value_or(""),
                      integersOf(offset).value_or(SmallVector<int64_t>()))] = entry.value;
    }
    std::vector<DcpItem> items;
    for (Entry entry : described.entries()) {
      if (!textOf(entry.key))
        return fail("its key {0} is not text", describe(entry.key));
      DcpItem &item = items.emplace_back(graph.keep(*textOf(entry.key)));
      TRY(within(quote(item.key), describeItem(item, entry.value, paths.get(item.key))));
    }
    return items;
  }

private:
  static std::string placeKey(StringRef key, ArrayRef<int64_t> offsets) {
    std::string text = std::to_string(offsets.size()) + ":";
    text.append(reinterpret_cast<const char *>(offsets.data()), offsets.size() * sizeof(int64_t));
    return text.append(key);
  }

  Error describeItem(DcpItem &item, Value *facts, Value *path) {
    item.path = path ? TRY(readPath(path)) : graph.keep<Value *>(graph.newText(item.key));
    Value *chunks = Table::attributesOf(facts).get("chunks");
    if (!chunks) {
      if (!classOf(facts) || classOf(facts)->name != "BytesStorageMetadata")
        return fail("it is described by {0}, which is neither for a tensor nor for bytes",
                    describe(facts));
      item.chunks.push_back(TRY(locate(item.key, {})));
      return Error::success();
    }
    auto *type = dyn_cast<Global>(TRY(definitions.call("dcp_dtype", facts)));
    if (!type || !type->isTorchs || !(item.dtype = DType::named(type->name)))
      return fail("its dtype is unknown");
    item.shape = TRY(numbers(facts, "size"));
    for (Value *chunk : elementsOf(chunks).value_or(SmallVector<Value *>())) {
      DcpChunk &found =
          item.chunks.emplace_back(TRY(locate(item.key, TRY(numbers(chunk, "offsets")))));
      found.sizes = TRY(numbers(chunk, "sizes"));
    }
    return Error::success();
  }

  Expected<ArrayRef<Value *>> readPath(Value *path) {
    SmallVector<Value *> steps = elementsOf(path).value_or(SmallVector<Value *>());
    bool valid = !steps.empty() && steps.size() <= limits::nesting && textOf(steps[0]);
    for (Value *&step : steps) {
      valid &= textOf(step) || intOf(step) >= 0;
      TRY(graph.budget.spend(1 + Budget::costOf(textOf(step).value_or("")), "its paths"));
      step = textOf(step) ? static_cast<Value *>(graph.text(*textOf(step)))
                          : graph.integer(intOf(step).value_or(0));
    }
    if (!valid)
      return fail("{0} is not a path of keys and positions", describe(path));
    return graph.keep<Value *>(steps);
  }

  Expected<ArrayRef<int64_t>> numbers(Value *object, StringRef name) {
    Value *field = TRY(fieldOf(object, name));
    auto found = integersOf(field);
    if (!found || found->size() > limits::tensorRank)
      return fail("its {0} is {1}, not a size", name, describe(field));
    TRY(graph.budget.spend(1 + found->size(), "its chunks"));
    return graph.keep<int64_t>(*found);
  }

  Expected<DcpChunk> locate(StringRef key, ArrayRef<int64_t> offsets) {
    TRY(graph.budget.spend(Budget::costOf(key), "its chunks"));
    Table place = Table::attributesOf(places.lookup(placeKey(key, offsets)));
    auto file = textOf(place.get("relative_path"));
    auto start = intOf(place.get("offset")), length = intOf(place.get("length"));
    if (!file || !(start >= 0) || !(length >= 0))
      return fail("storage_data does not say where one of its chunks lies");
    DcpChunk chunk{offsets,
                   {},
                   graph.text(*file)->value,
                   static_cast<uint64_t>(*start),
                   static_cast<uint64_t>(*length)};
    for (Value *transform :
         elementsOf(place.get("transform_descriptors")).value_or(SmallVector<Value *>()))
      if (textOf(transform) != "stream.zstd/1" || std::exchange(chunk.zstd, true))
        return fail("it is stored through {0}, and only stream.zstd/1 can be undone",
                    describe(transform));
    return chunk;
  }

  Graph &graph;
  Definitions definitions;
  llvm::StringMap<Value *> places;
};

} // namespace

Expected<std::vector<std::string>> findDcpIndex(const FolderNames &names) {
  if (names.contains(dcpIndexName))
    return std::vector{dcpIndexName.str()};
  static const llvm::Regex ofRank(R"(^(__)([0-9]+)(\.metadata|_[0-9]+\.distcp)$)");
  uint64_t ranks = 0;
  bool hasAny = false;
  for (StringRef name : names)
    if (auto found = NumberedName::match(ofRank, name)) {
      ranks = std::max(ranks, found->number + 1);
      hasAny |= found->after == dcpIndexName;
    }
  if (!hasAny)
    return fail("the file \"{0}\" is missing. It is written last, so the save may not have "
                "finished; and a copy by `cp FOLDER/*` leaves hidden files behind",
                dcpIndexName);
  std::vector<std::string> files;
  for (uint64_t rank = 0; rank < ranks; ++rank)
    if (!names.contains(files.emplace_back(formatted("__{0}{1}", rank, dcpIndexName))))
      return missingFile(files.back(), formatted("{0} ranks have saved here", ranks));
  return files;
}

Expected<std::vector<DcpItem>> readDcpIndex(RankFolder &folder, StringRef name) {
  std::unique_ptr<Graph> index = TRY(folder.readApart(name));
  auto items =
      TRY(within(quote(name), IndexReader(folder.graph, *index).run(index->saves[0]->root())));
  doneReading(TRY(folder.open(name)).bytes);
  return items;
}

Error buildDcpIndex(Graph &graph, ArrayRef<DcpItem> items) {
  List *rows = graph.list({});
  for (const DcpItem &item : items) {
    const DcpChunk &chunk = item.chunks[0];
    SmallVector<Value *> path;
    for (Value *step : item.path)
      path.push_back(textOf(step) ? static_cast<Value *>(graph.text(*textOf(step)))
                                  : graph.integer(*intOf(step)));
    auto *row = graph.node<Dict>();
    auto set = [&](StringRef name, Value *value) { row->setItem(graph.text(name), value); };
    set("key", graph.text(item.key));
    set("path", graph.tuple(path));
    set("dtype",
        item.dtype ? static_cast<Value *>(graph.global("torch", item.dtype->name)) : graph.none());
    set("size", graph.integers(item.shape));
    set("file", graph.text(chunk.file));
    set("start", graph.integer(static_cast<int64_t>(chunk.start)));
    set("length", graph.integer(static_cast<int64_t>(chunk.length)));
    rows->append(row);
  }
  Value *root = TRY(Definitions(graph).call("dcp_metadata", rows));
  graph.saves = {graph.archive(Container::Pickle, root)};
  return Error::success();
}

} // namespace ckpt
