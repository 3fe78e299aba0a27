#include "Info/Contents.h"

#include "IR/Paths.h"
#include "Rules/Keys/Aliasing.h"
#include "Support/Text.h"

#include "llvm/ADT/SetVector.h"
#include "llvm/ADT/StringExtras.h"

namespace ckpt {
namespace {

void classify(Contents &contents, Value *root, const Subjects &subjects) {
  Table table = Table::of(root);
  bool holdsParts =
      llvm::any_of(table.entries(), [](Entry entry) { return !isTensorLike(entry.value); });
  if (ModuleView::of(root))
    contents.kind = "model saved whole";
  else if (OptimizerView::of(root))
    contents.kind = table ? "optimizer state dict" : "optimizer saved whole";
  else if (auto view = StateDictView::of(root); view && (!holdsParts || view->metadata))
    contents.kind = "state dict";
  else if (isTensorLike(root))
    contents.kind = "tensor";
  else if (!subjects.optimizers.empty() || !subjects.stateDicts.empty() ||
           !subjects.allModules().empty())
    contents.kind = "training checkpoint";
  else
    contents.kind = contents.tensors ? "data with tensors" : "data without tensors";

  if (!table) {
    contents.detail = isa<List, Tuple>(root) ? "" : describe(root);
  } else if (contents.kind != "state dict") {
    constexpr size_t mostKeys = 8;
    SmallVector<std::string> keys;
    for (Entry entry : table.entries())
      if (keys.size() <= mostKeys)
        keys.push_back(keys.size() == mostKeys ? "..."
                                               : Step{.key = entry.key}.str().substr(0, 40));
    contents.detail = llvm::join(keys, ", ");
  }
}

uint64_t countParameters(Graph &graph, const Subjects &subjects) {
  std::vector<Tensor *> tensors;
  bool hasModules = !subjects.allModules().empty();
  for (Variable *variable : collect<Variable>(graph))
    if (variable->isParameter && hasModules)
      tensors.push_back(tensorOf(variable));
  if (tensors.empty())
    for (Node *dict : subjects.stateDicts)
      for (Table table = Table::of(dict); Entry entry : table.entries())
        tensors.push_back(tensorOf(entry.value));
  std::set<View> seen;
  uint64_t count = 0;
  for (Tensor *tensor : tensors)
    if (tensor && (!tensor->storage() || seen.insert(viewOf(*tensor)).second))
      count += tensor->elementCount();
  return count;
}

/// rules/python/hazards.rules names these sets.
class Hazards {
public:
  explicit Hazards(const Program &rules) {
    for (auto [set, hazard] : {std::pair{"RunsCode", "can run commands or code"},
                               {"TouchesFiles", "can touch files or the network"}})
      for (const std::string &pattern : rules.expand(child(*rules.findClasses(set), 0)))
        patterns.emplace_back(globOf(texts.emplace_back(pattern)), hazard);
  }

  /// A dotted name can reach `os.system` through any module that imports `os`.
  StringRef of(const Global &global) const {
    std::string fullName = global.fullName();
    StringRef ending = global.name.substr(global.name.rsplit('.').first.rfind('.') + 1);
    for (const auto &[pattern, hazard] : patterns)
      if (pattern.match(fullName) || pattern.match(ending))
        return hazard;
    return "";
  }

private:
  std::deque<std::string> texts;
  std::vector<std::pair<llvm::GlobPattern, StringRef>> patterns;
};

} // namespace

std::vector<std::string> Contents::accelerators() const {
  std::vector<std::string> found;
  llvm::copy_if(devices, std::back_inserter(found),
                [](StringRef device) { return device != "cpu" && device != "meta"; });
  return found;
}

Contents takeStock(Graph &graph, const Registry &registry) {
  Contents contents;
  llvm::SetVector<Global *> names;
  walk(graph, [&](Node &node) {
    forEachEdge(node, [&](Value *edge) {
      if (auto *name = dyn_cast<Global>(edge))
        names.insert(name);
    });
    if (auto *tensor = dyn_cast<Tensor>(&node)) {
      ++contents.tensors;
      contents.dtypes.insert(tensor->dtype->name.str());
      if (!tensor->storage())
        contents.devices.insert("meta");
    } else if (auto *storage = dyn_cast<Storage>(&node)) {
      contents.bytes += storage->base() ? 0 : storage->bytes();
      contents.devices.insert(storage->device.str());
    }
  });
  Hazards hazards(*registry.programs().back());
  // What is fetched and thrown away is imported all the same.
  for (Global *name : graph.allGlobals())
    if (StringRef hazard = hazards.of(*name); names.contains(name) || !hazard.empty())
      contents.imports.push_back({name->module.str(), name->name.str(), hazard});
  llvm::sort(contents.imports, [](const Import &a, const Import &b) {
    return std::tie(a.module, a.name) < std::tie(b.module, b.name);
  });
  const Subjects &subjects = *graph.subjects();
  contents.parameters = countParameters(graph, subjects);
  classify(contents, graph.saves[0]->root(), subjects);
  return contents;
}

} // namespace ckpt
