// Makes a checkpoint into what safetensors holds: one dict of plain tensors.
#include "Container/Extras.h"
#include "Formats/BareTensors.h"
#include "Formats/Format.h"
#include "Formats/Safetensors.h"
#include "IR/Losses.h"
#include "IR/Paths.h"
#include "IR/Subjects.h"
#include "Support/Errors.h"
#include "Support/Text.h"

#include "llvm/ADT/StringSet.h"

namespace ckpt {
namespace {

/// transformers 4 turns away a file whose `__metadata__` lacks this.
constexpr std::pair<StringRef, StringRef> framework{"format", "pt"};

/// An optimizer's tensors are no weights. Any others might be, and only the user knows.
Node *findStateDict(Graph &graph, Report &report) {
  const Subjects &subjects = *graph.subjects();
  Value *root = graph.saves[0]->root();
  if (Table::of(root) && cast<Node>(root)->isEmpty())
    return cast<Node>(root);
  std::vector<Node *> walls = subjects.optimizers;
  llvm::append_range(walls, subjects.stateDicts);
  StringRef problem = !subjects.allModules().empty()    ? "holds a model that was saved whole"
                      : subjects.stateDicts.empty()     ? "holds none"
                      : subjects.stateDicts.size() > 1  ? "holds several"
                      : findHolders(graph, walls)[root] ? "holds other tensors beside it"
                                                        : "";
  if (problem.empty())
    return subjects.stateDicts[0];
  report.error("safetensors holds one state dict, and this file " + problem);
  return nullptr;
}

/// Names the siblings of each value on the way down to `dict`.
void reportSurroundings(Graph &graph, Node *dict, Report &report) {
  Paths paths(graph);
  SmallVector<std::string> lost;
  for (const Path *way : paths.of(dict)->fromRoot())
    forEachChild(*way->owner, [&](Step step, Value *) {
      if (step.isNamed() && step != way->step)
        lost.push_back(quote(Path{way->outer, step}.str()));
    });
  report.change("encode", "kept only the state dict at " + quote(paths.of(dict)->str()));
  if (!lost.empty())
    report.warning("safetensors holds the tensors alone; left out: " + listSome(lost));
}

/// transformers writes one name of a tie, since the model's code restores the others. We have no
/// code to ask, and a name that a loader misses would keep its random initial values.
void reportTies(ArrayRef<std::pair<Value *, Value *>> items, Report &report) {
  struct Span {
    uint64_t begin, end;
    Value *key;
  };
  llvm::MapVector<Storage *, SmallVector<Span, 1>> spans;
  for (auto [key, value] : items) {
    auto *tensor = cast<Tensor>(value);
    auto [begin, end] = tensor->reach();
    if (tensor->elementCount() > 0)
      spans[tensor->storage()].push_back({begin, end, key});
  }
  SmallVector<std::string> ties;
  for (auto &[storage, views] : spans) {
    llvm::stable_sort(views, [](const Span &a, const Span &b) { return a.begin < b.begin; });
    const Span *widest = views.begin();
    for (const Span &view : llvm::drop_begin(views)) {
      if (view.begin < widest->end)
        ties.push_back(describe(view.key) + " with " + describe(widest->key));
      widest = view.end > widest->end ? &view : widest;
    }
  }
  if (!ties.empty())
    report
        .warning("safetensors cannot tie weights, so each name gets its own copy: " +
                 listSome(ties))
        .help = "a model that ties them in its own code, as those of transformers do, stays tied";
}

void keepTensors(Graph &graph, Node *dict, Report &report) {
  llvm::MapVector<StringRef, Entry> entries;
  for (Entry entry : Table::of(dict).entries())
    entries[*textOf(entry.key)] = entry;
  SideTable<bool> holdsTensor = findHolders(graph, {});
  std::vector<std::pair<Value *, Value *>> items;
  SmallVector<std::string> lost;
  for (auto &[name, entry] : entries) {
    Value *value = bareTensor(graph, entry.value, "safetensors", report);
    if (!holdsTensor[entry.value])
      lost.push_back(quote(name));
    else if (auto obstacle = obstacleToSafetensors(entry.key, value))
      report.error("safetensors cannot hold " + *obstacle, entry.value);
    else
      items.emplace_back(entry.key, value);
  }
  for (Table attributes = Table::attributesOf(dict); Entry attribute : attributes.entries()) {
    if (textOf(attribute.key) == "_metadata")
      report.note("_metadata is left out, so loading takes each module for its oldest version");
    else
      lost.push_back("the attribute " + describe(attribute.key));
  }
  if (!lost.empty())
    report.warning("safetensors holds the tensors alone; left out of the state dict: " +
                   listSome(lost));
  if (items.empty() && holdsTensor[graph.saves[0]->root()] && !report.has(Severity::Error))
    report.error("the state dict holds none of the file's tensors", dict);
  reportTies(items, report);
  graph.saves[0]->setRoot(graph.orderedDict());
  Table::of(graph.saves[0]->root()).assign(items);
}

} // namespace

void fitToSafetensors(Graph &graph, Report &report) {
  Node *dict = checkOneSave(graph, report) ? findStateDict(graph, report) : nullptr;
  if (!dict)
    return;
  Archive &save = *graph.saves[0];
  if (dict != save.root())
    reportSurroundings(graph, dict, report);
  keepTensors(graph, dict, report);
  takeExtras(graph, save);
  if (save.container == Container::Safetensors)
    return;
  report.change("encode", "container " + nameOf(save.container) + " became safetensors");
  save.container = Container::Safetensors;
  save.metadata = framework;
}

void leaveSafetensors(Archive &save, Report &report) {
  if (save.metadata.empty())
    return;
  llvm::StringSet<> keys;
  for (Entry entry : Table::of(save.root()).entries())
    keys.insert(textOf(entry.key).value_or(""));
  SmallVector<std::string> lost, ties;
  for (const auto &[key, value] : std::exchange(save.metadata, {})) {
    // safetensors' save_model notes each name that it drops, but not which view of the other it
    // was.
    if (keys.contains(value) && !keys.contains(key))
      ties.push_back(quote(key) + " with " + quote(value));
    else if (std::pair(key, value) != framework)
      lost.push_back(quote(key));
  }
  if (!ties.empty())
    report
        .refuse(losses::fileMetadata, "a checkpoint has no __metadata__, which says that only one "
                                      "name of each tie was saved: " +
                                          listSome(ties))
        .help = "load with strict=False, into a model that ties them in its own code";
  if (!lost.empty())
    report.refuse(losses::fileMetadata,
                  "a checkpoint has no __metadata__, and so no place for " + listSome(lost));
}

} // namespace ckpt
