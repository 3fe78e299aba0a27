// Shapes, tables, the index of subjects and copies of a graph.
#include "Check.h"
#include "IR/Paths.h"
#include "IR/Report.h"
#include "IR/Subjects.h"

#include <random>

namespace ckpt::unit {
namespace {

Table dictOf(Graph &graph, ArrayRef<StringRef> keys) {
  Table table = Table::of(graph.node<Dict>());
  for (StringRef key : keys)
    table.add(graph.borrow(Kind::Text, key), graph.none());
  return table;
}

const RowShape *shapeOf(Table table) { return &table.node()->rowShape(); }

Object *moduleOf(Graph &graph, StringRef name) {
  Table attributes = Table::of(graph.node<Dict>());
  for (StringRef table : moduleTableNames)
    attributes.add(graph.text(table), graph.orderedDict());
  Object *made = graph.call(graph.global("models", name), {}, Object::Form::New);
  made->setState(attributes.node());
  return made;
}

Table childrenOf(Value *module) { return ModuleView::of(module).value_or(ModuleView()).children; }

/// A file of one module with two children, which are one object.
Object *saveModel(Graph &graph) {
  Object *model = moduleOf(graph, "Net"), *shared = moduleOf(graph, "Block");
  for (StringRef name : {"first", "second"})
    childrenOf(model).add(graph.text(name), shared);
  graph.saves.push_back(graph.archive(Container::Zip, model));
  return model;
}

Tensor *scalar(Graph &graph) {
  const DType &bytes = *DType::named("uint8");
  return graph.tensor(graph.storage(bytes, "x", "cpu"), bytes, {});
}

TEST(dictsWithTheSameKeysShareAShape) {
  Graph graph;
  CHECK(shapeOf(dictOf(graph, {"a", "b"})) == shapeOf(dictOf(graph, {"a", "b"})));
  CHECK(shapeOf(dictOf(graph, {"a", "b"})) != shapeOf(dictOf(graph, {"b", "a"})));
}

TEST(anEditMovesOneDictToAnotherShape) {
  Graph graph;
  Table edited = dictOf(graph, {"a", "b", "c"}), other = dictOf(graph, {"a", "b", "c"});
  edited.erase(graph.text("b"));
  CHECK(shapeOf(edited) == shapeOf(dictOf(graph, {"a", "c"})));
  edited.rename(graph.text("a"), graph.text("z"));
  CHECK(shapeOf(edited) == shapeOf(dictOf(graph, {"z", "c"})));
  CHECK(other.get("a") && other.get("b") && !other.get("z"));
}

/// The sizes cover a shared shape, a shape of its own, and an index with holes.
TEST(aTableKeepsTheOrderOfAPythonDict) {
  for (int names : {8, 100, 1000}) {
    Graph graph;
    Table table = Table::of(graph.orderedDict());
    std::vector<std::pair<std::string, int64_t>> expected;
    std::mt19937 random(names);
    for (int64_t step = 0; step < 5000; ++step) {
      std::string name = "key" + std::to_string(random() % names);
      auto known = llvm::find_if(expected, [&](const auto &entry) { return entry.first == name; });
      CHECK(intOf(table.get(name)).value_or(-1) == (known == expected.end() ? -1 : known->second));
      if (known != expected.end() && random() % 3 == 0) {
        table.erase(graph.text(name));
        expected.erase(known);
        continue;
      }
      table.set(graph.text(name), graph.integer(step));
      (known == expected.end() ? expected.emplace_back(name, 0) : *known).second = step;
    }
    CHECK(llvm::equal(table.entries(), expected, [](Entry entry, const auto &wanted) {
      return textOf(entry.key) == wanted.first && intOf(entry.value) == wanted.second;
    }));
  }
}

TEST(aNewItemGoesBeforeTheState) {
  Graph graph;
  Object *weights = graph.orderedDict();
  weights->setItem(graph.text("a"), graph.none());
  weights->setState(dictOf(graph, {"_metadata"}).node());
  Table::of(weights).add(graph.text("b"), graph.none());
  CHECK(textOf(weights->mutationAt(1).key) == "b");
  CHECK(Table::attributesOf(weights).get("_metadata"));
}

TEST(theIndexFollowsEdits) {
  Graph graph;
  Object *model = saveModel(graph);
  std::shared_ptr<const Subjects> before = graph.subjects();
  CHECK(before->allModules().size() == 2);

  Table::attributesOf(model).add(graph.text("training"), graph.boolean(true));
  CHECK(graph.subjects() == before);

  childrenOf(model).add(graph.text("third"), moduleOf(graph, "Head"));
  CHECK(graph.subjects()->allModules().size() == 3 && before->allModules().size() == 2);
}

TEST(aDictThatGainsATensorBecomesAStateDict) {
  Graph graph;
  Table root = dictOf(graph, {"a"});
  graph.saves.push_back(graph.archive(Container::Zip, root.node()));
  CHECK(graph.subjects()->stateDicts.empty());
  root.set(graph.text("a"), scalar(graph));
  CHECK(graph.subjects()->stateDicts.size() == 1);
}

TEST(aCopyKeepsSharingAndIsEditedAlone) {
  Graph graph;
  Object *model = saveModel(graph);
  childrenOf(model).add(graph.text("itself"), model);
  std::unique_ptr<Graph> copy = graph.copy();
  Value *copied = copy->saves[0]->root();
  Table children = childrenOf(copied);
  CHECK(copied != model && children.get("itself") == copied);
  CHECK(children.get("first") == children.get("second"));
  CHECK(children.get("first") != childrenOf(model).get("first"));

  children.erase(copy->text("first"));
  CHECK(!children.get("first") && childrenOf(model).get("first"));
}

TEST(aFindingKeepsThePathOfAReplacedValue) {
  Graph graph;
  Value *block = childrenOf(saveModel(graph)).get("first");
  Report report;
  {
    Locator locator(graph, report);
    report.note("seen", block);
    SideTable<Value *> replacements;
    replacements[block] = graph.none();
    replaceAll(graph, replacements);
  }
  CHECK(report.findings().front().path == "first");
}

TEST(pagesAreHandedOutOnceWhileTheyAreFaultedIn) {
  Pages pages;
  std::vector<MutableArrayRef<char>> slabs;
  // These fill several regions, and some are too large for one.
  for (size_t index = 0; index < 120; ++index) {
    size_t size = std::array<size_t, 4>{32 << 10, 5000, 1 << 20, 3 << 19}[index % 4] +
                  (index % 40 == 39 ? 6 << 20 : 0);
    slabs.emplace_back(static_cast<char *>(pages.Allocate(size, 16)), size);
    CHECK(reinterpret_cast<uintptr_t>(slabs.back().data()) % 16 == 0);
    std::ranges::fill(slabs.back(), static_cast<char>(index));
  }
  for (auto [index, slab] : llvm::enumerate(slabs))
    CHECK(std::cmp_equal(llvm::count(slab, static_cast<char>(index)), slab.size()));
}

} // namespace
} // namespace ckpt::unit

int main() { return ckpt::unit::runAll(); }
