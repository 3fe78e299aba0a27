#include "Info/Listings.h"

#include "IR/Paths.h"
#include "IR/Subjects.h"
#include "Rules/Keys/ModuleState.h"
#include "Support/Limits.h"
#include "Support/Text.h"

#include "llvm/ADT/StringExtras.h"

#include <map>

namespace ckpt {
namespace {

struct Branch {
  std::string label;
  SmallVector<std::string, 0> tensors;
  SmallVector<std::pair<std::string, size_t>, 0> children;
};

/// The first branch is a root above everything.
class Tree {
public:
  explicit Tree(Graph &graph) : branches(1) {
    const Subjects &subjects = *graph.subjects();
    Paths paths(graph);
    for (const ModuleView &model : outermostModules(subjects.allModules()))
      addModel(paths.to(model.object).value_or(""), model);
    if (branches.size() == 1)
      for (Node *dict : subjects.stateDicts)
        addKeys(paths.to(dict).value_or(""), Table::of(dict));
  }

  std::vector<Branch> branches;

private:
  size_t grow(size_t parent, StringRef name, std::string label) {
    branches[parent].children.emplace_back(name, branches.size());
    branches.push_back({std::move(label)});
    return branches.size() - 1;
  }

  void addTensor(size_t branch, StringRef name, Value *value) {
    if (isTensorLike(value))
      branches[branch].tensors.push_back(name.str() + " " + describe(value));
  }

  void addModel(StringRef path, const ModuleView &model) {
    std::vector<std::tuple<size_t, std::string, ModuleView>> queue{{0, path.str(), model}};
    for (size_t next = 0; next < queue.size(); ++next) {
      auto [parent, name, module] = queue[next];
      size_t &known = numbers[module.object];
      if (known) {
        branches[parent].children.emplace_back(name, known);
        continue;
      }
      known = grow(parent, name, describe(module.object));
      for (Table table : {module.parameters, module.buffers})
        for (Entry entry : table.entries())
          addTensor(known, Step{.key = entry.key}.str(), entry.value);
      for (Entry entry : module.children.entries())
        if (auto child = ModuleView::of(entry.value))
          queue.emplace_back(known, Step{.key = entry.key}.str(), *child);
    }
  }

  void addKeys(StringRef path, Table dict) {
    size_t root = grow(0, path, "state dict");
    std::map<std::pair<size_t, std::string>, size_t> known;
    for (Entry entry : dict.entries()) {
      size_t branch = root;
      StringRef rest = textOf(entry.key).value_or("");
      for (; rest.contains('.'); rest = rest.split('.').second) {
        size_t &child = known[{branch, rest.split('.').first.str()}];
        branch = child = child ? child : grow(branch, rest.split('.').first, "");
      }
      addTensor(branch, rest, entry.value);
    }
  }

  SideTable<size_t> numbers;
};

} // namespace

void printTable(raw_ostream &out, ArrayRef<TextRow> rows) {
  SmallVector<size_t> widths(rows[0].size());
  for (const auto &row : rows)
    for (auto [width, cell] : llvm::zip(widths, row))
      width = std::clamp<size_t>(cell.size(), width, 80);
  for (const auto &row : rows) {
    std::string line;
    for (auto [width, cell] : llvm::zip(widths, row))
      line += cell + std::string(width - std::min(width, cell.size()) + 2, ' ');
    out << StringRef(line).rtrim() << '\n';
  }
}

Error printModuleTree(raw_ostream &out, Graph &graph) {
  constexpr size_t deepestIndent = 64;
  std::vector<Branch> branches = Tree(graph).branches;
  if (branches.size() == 1)
    out << "The file holds no model and no state dict.\n";
  std::vector<bool> shown(branches.size());
  std::vector<std::tuple<size_t, StringRef, size_t>> pending{{0, "", 0}};
  while (!pending.empty()) {
    auto [index, name, depth] = pending.back();
    pending.pop_back();
    const Branch &branch = branches[index];
    if (index > 0) {
      out.indent(2 * std::min(depth - 1, deepestIndent)) << printable(
          name.str() + (name.empty() || branch.label.empty() ? "" : ": ") + branch.label);
      if (shown[index] || !branch.tensors.empty())
        out << "  ("
            << (shown[index] ? "shared with one above"
                             : printable(llvm::join(branch.tensors, ", ")))
            << ')';
      out << '\n';
    }
    if (!shown[index])
      for (const auto &[childName, child] : llvm::reverse(branch.children))
        pending.emplace_back(child, childName, depth + 1);
    shown[index] = true;
  }
  return Error::success();
}

Error printModuleGraph(raw_ostream &out, Graph &graph) {
  // Graphviz reads both backslashes and HTML entities in a label.
  auto escaped = [](StringRef text) {
    std::string result;
    for (char c : printable(text))
      result += c == '&'                ? "&amp;"
                : c == '"' || c == '\\' ? std::string{'\\', c}
                                        : std::string(1, c);
    return result;
  };
  out << "digraph model {\n  rankdir=LR;\n  node [shape=box];\n";
  Tree tree(graph);
  for (auto [index, branch] : llvm::drop_begin(llvm::enumerate(tree.branches))) {
    out << "  n" << index << " [label=\"" << escaped(branch.label);
    for (const std::string &tensor : branch.tensors)
      out << "\\n" << escaped(tensor);
    out << "\"];\n";
    for (const auto &[name, child] : branch.children)
      out << "  n" << index << " -> n" << child << " [label=\"" << escaped(name) << "\"];\n";
  }
  out << "}\n";
  return Error::success();
}

Error printTensorTable(raw_ostream &out, Graph &graph) {
  std::vector<TextRow> rows{{"path", "dtype", "shape", "device", "shares with"}};
  llvm::DenseMap<Storage *, size_t> firstRows;
  TRY(forEachPath(graph, [&](StringRef path, Value *value) {
    Tensor *tensor = tensorOf(value);
    if (!tensor)
      return;
    Storage *storage = tensor->storage();
    size_t first =
        storage ? firstRows.try_emplace(storage, rows.size()).first->second : rows.size();
    rows.push_back({printable(path.empty() ? "(top level)" : path), tensor->dtype->name.str(),
                    describe(graph.integers(tensor->shape)),
                    printable(storage ? storage->device : "meta"),
                    first < rows.size() ? rows[first][0].substr(0, limits::nameBytes) : ""});
  }));
  printTable(out, rows);
  return Error::success();
}

Error printClassSources(raw_ostream &out, Graph &graph) {
  bool found = false;
  for (Global *name : graph.allGlobals()) {
    if (!name->sourceText)
      continue;
    out << (std::exchange(found, true) ? "\n" : "") << "# " << printable(name->fullName())
        << ", from " << printable(name->sourceFile->value) << '\n';
    for (StringRef line : llvm::split(name->sourceText->value.rtrim(), '\n'))
      out << llvm::join(llvm::map_range(llvm::split(line.rtrim('\r'), '\t'), printable), "\t")
          << '\n';
  }
  if (!found)
    out << "# The file embeds no source. Only releases before 1.6 do, in models saved whole.\n";
  return Error::success();
}

} // namespace ckpt
