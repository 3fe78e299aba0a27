// Writes a distributed checkpoint as one rank would: each value is one chunk.
#include "BuiltIn/BuiltIn.h"
#include "Container/Container.h"
#include "Container/Extras.h"
#include "Formats/BareTensors.h"
#include "Formats/Distributed/Assembly.h"
#include "Formats/Distributed/Dcp.h"
#include "Formats/Distributed/DcpIndex.h"
#include "IR/Paths.h"
#include "Support/Text.h"

#include "llvm/ADT/ScopeExit.h"
#include "llvm/ADT/StringExtras.h"

namespace ckpt {
namespace {

constexpr StringRef formatName = "a distributed checkpoint";

/// Tells the dicts and lists that `dcp.load` looks into from the values that it asks for whole.
class Flattening {
public:
  static Expected<Flattening> of(Graph &graph, Version target) {
    Value *answer = TRY(Definitions(graph, {.target = target}).call("dcp_flattens_every_dict"));
    return Flattening(cast<Bool>(answer)->value);
  }

  bool looksInto(Value *value, unsigned depth = 0) {
    Table table = Table::of(value);
    if (!table && !isa<List>(value))
      return false;
    // A cycle ends here too.
    if ((table && flattensEveryDict) || depth > limits::nesting)
      return true;
    if (!known[value]) {
      auto counts = [&](Value *inner) {
        return isTensorLike(inner) || looksInto(inner, depth + 1);
      };
      known[value] = table ? llvm::any_of(table.entries(), [&](Entry e) { return counts(e.value); })
                           : llvm::any_of(cast<List>(value)->values(), counts);
    }
    return *known[value];
  }

private:
  explicit Flattening(bool flattensEveryDict) : flattensEveryDict(flattensEveryDict) {}

  bool flattensEveryDict;
  SideTable<std::optional<bool>> known;
};

std::string keyOf(ArrayRef<Value *> path) {
  return llvm::join(llvm::map_range(path, [](Value *step) { return Step{.key = step}.str(); }),
                    ".");
}

class Fitter {
public:
  Fitter(Graph &graph, Flattening flattening, Report &report)
      : graph(graph), flattening(std::move(flattening)), report(report) {}

  /// Null for a container of which nothing would be stored.
  Expected<Value *> fit(Value *value) {
    TRY(graph.budget.spend(1 + path.size(), "the values that its dicts share"));
    if (path.size() > limits::nesting)
      return fail("its dicts and lists hold themselves, or are nested more than {0} deep",
                  limits::nesting);
    if (!path.empty() && !flattening.looksInto(value))
      return leaf(value);
    Node *made = TRY(Table::of(value) ? fitTable(value) : fitList(*cast<List>(value)));
    if (made->isEmpty())
      report.note("an empty dict is left out, as dcp.save leaves it out", value);
    return made->isEmpty() ? nullptr : made;
  }

private:
  Expected<Value *> fitAt(Value *step, Value *value) {
    path.push_back(step);
    llvm::scope_exit leave([&] { path.pop_back(); });
    return fit(value);
  }

  Expected<Node *> fitTable(Value *table) {
    for (Table attributes = Table::attributesOf(table); Entry attribute : attributes.entries())
      report.add(textOf(attribute.key) == "_metadata" ? Severity::Note : Severity::Warning,
                 formatted("{0} has no place for the attribute {1} of a dict, which is left out",
                           formatName, describe(attribute.key)),
                 table);
    auto *made = graph.node<Dict>();
    for (Entry entry : Table::of(table).entries()) {
      if (intOf(entry.key))
        report.change("encode", "a key that is a number became text, as dcp.save makes it", table);
      else if (!textOf(entry.key))
        report.error(formatName + " cannot have the key " + describe(entry.key), table);
      Value *key = graph.text(Step{.key = entry.key}.str());
      if (Table::of(made).get(key))
        report.error("two keys of this dict would both become " + describe(key), table);
      else if (Value *inner = TRY(fitAt(key, entry.value)))
        made->setItem(key, inner);
    }
    return made;
  }

  /// What is not stored comes back as None, or at the end not at all.
  Expected<Node *> fitList(List &list) {
    SmallVector<Value *> elements;
    for (auto [position, element] : llvm::enumerate(list.values()))
      elements.push_back(TRY(fitAt(graph.integer(static_cast<int64_t>(position)), element)));
    while (!elements.empty() && !elements.back())
      elements.pop_back();
    llvm::replace(elements, static_cast<Value *>(nullptr), static_cast<Value *>(graph.none()));
    return graph.list(elements);
  }

  Value *leaf(Value *value) {
    if (std::string key = keyOf(path); !keys.insert(key).second)
      report.error("two values would both have the key " + quote(key), value);
    if (ModuleView::of(value) || (OptimizerView::of(value) && !Table::of(value)))
      report.error(formatName + " holds state dicts, and this was saved whole", value);
    if (!isTensorLike(value))
      return value;
    Value *bare = bareTensor(graph, value, formatName, report);
    if (auto obstacle = obstacleToBareTensor(bare)) {
      report.error(formatName + " cannot hold " + *obstacle, value);
      return value;
    }
    return tensorOver(graph, *cast<Tensor>(bare)->elements(graph));
  }

  Graph &graph;
  Flattening flattening;
  Report &report;
  SmallVector<Value *> path;
  llvm::StringSet<> keys;
};

struct Leaf {
  DcpItem item;
  Value *value;
};

void collectLeaves(Graph &graph, Flattening &flattening, Value *value, SmallVector<Value *> &path,
                   std::vector<Leaf> &leaves) {
  if (!path.empty() && !flattening.looksInto(value)) {
    DcpItem item{graph.keep(keyOf(path)), graph.keep<Value *>(path)};
    if (auto *tensor = dyn_cast<Tensor>(value))
      std::tie(item.dtype, item.shape) = std::pair(tensor->dtype, tensor->shape);
    leaves.push_back({item, value});
    return;
  }
  forEachChild(*cast<Node>(value), [&](Step step, Value *inner) {
    if (!step.isNamed())
      return;
    path.push_back(step.key ? step.key : graph.integer(step.position));
    collectLeaves(graph, flattening, inner, path, leaves);
    path.pop_back();
  });
}

uint64_t bytesOf(const Leaf &leaf) {
  return leaf.item.dtype ? cast<Tensor>(leaf.value)->storage()->bytes() : 0;
}

} // namespace

Error fitToDcp(Graph &graph, Version target, Report &report) {
  if (!checkOneSave(graph, report))
    return Error::success();
  Archive &save = *graph.saves[0];
  if (!Table::of(save.root())) {
    report.error(formatName + " holds a dict, and this file holds " + describe(save.root()));
    return Error::success();
  }
  Value *root = TRY(Fitter(graph, TRY(Flattening::of(graph, target)), report).fit(save.root()));
  if (!root)
    report.error(formatName + " cannot be empty");
  if (report.has(Severity::Error))
    return Error::success();
  save.setRoot(root);
  takeExtras(graph, save);
  // Each value becomes a save of torch's own, though a target leaves a plain pickle as it is.
  if (save.container == Container::Pickle)
    save.container = Container::Zip;
  return Error::success();
}

Error writeDcp(Graph &graph, const Output &output) {
  Flattening flattening = TRY(Flattening::of(graph, *output.target));
  std::vector<Leaf> leaves;
  SmallVector<Value *> path;
  collectLeaves(graph, flattening, graph.saves[0]->root(), path, leaves);

  std::vector<DcpItem> items;
  for (size_t number = 0; items.size() < leaves.size(); ++number) {
    StringRef name = graph.keep(formatted("__0_{0}.distcp", number));
    auto produce = [&](raw_ostream &out) -> Error {
      for (uint64_t size = 0; items.size() < leaves.size();) {
        const Leaf &leaf = leaves[items.size()];
        if (size > 0 && size + bytesOf(leaf) > output.maxShardSize)
          break;
        size += bytesOf(leaf);
        uint64_t start = out.tell();
        TRY(writeSave(out, graph, *graph.archive(Container::Zip, leaf.value)));
        items.emplace_back(leaf.item).chunks.push_back({{}, {}, name, start, out.tell() - start});
      }
      return Error::success();
    };
    TRY(output.addFile(name, produce, nullptr));
  }

  Graph index;
  TRY(buildDcpIndex(index, items));
  TRY(output.convertForTarget(index));
  return output.addFile(
      dcpIndexName, [&](raw_ostream &out) { return writeSave(out, index, *index.saves[0]); },
      nullptr);
}

} // namespace ckpt
