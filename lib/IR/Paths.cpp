#include "IR/Paths.h"

#include "IR/Views.h"
#include "Support/Text.h"

#include "llvm/ADT/StringExtras.h"

#include <charconv>

namespace ckpt {
namespace {

std::string describe(Value *value, unsigned depth);

/// Looks only at the first few elements, since a long list may be described many times.
std::string describeElements(Node &node, unsigned depth) {
  constexpr size_t most = 6;
  size_t count = node.operands.size() + node.size();
  if (depth == 0 && count > 0)
    return "...";
  SmallVector<std::string> parts;
  for (size_t i = 0; i < std::min(count, most); ++i)
    parts.push_back(describe(i < node.operands.size() ? node.operands[i]
                                                      : node.values()[i - node.operands.size()],
                             depth - 1));
  return llvm::join(parts, ", ") + (count > most ? ", ..." : "");
}

std::string describe(Value *value, unsigned depth) {
  if (auto *list = dyn_cast<List>(value))
    return "[" + describeElements(*list, depth) + "]";
  if (auto *tuple = dyn_cast<Tuple>(value))
    return "(" + describeElements(*tuple, depth) + (tuple->operands.size() == 1 ? ",)" : ")");
  if (Tensor *tensor = tensorOf(value))
    return "tensor<" + typeName(tensor->shape, *tensor->dtype) + ">";
  switch (value->kind) {
  case Kind::None:
    return "None";
  case Kind::Bool:
    return cast<Bool>(value)->value ? "True" : "False";
  case Kind::Int:
    return std::to_string(cast<Int>(value)->value);
  case Kind::BigInt:
    return "a large integer";
  case Kind::Float:
    return floatText(cast<Float>(value)->value);
  case Kind::Text:
  case Kind::Str2:
    return quote(cast<String>(value)->value);
  case Kind::Bytes:
    return "b" + quote(cast<String>(value)->value);
  case Kind::Global:
    return cast<Global>(value)->fullName();
  case Kind::Dict:
    return cast<Dict>(value)->isEmpty() ? "{}" : "a dict";
  case Kind::Set:
    return cast<Set>(value)->isEmpty() ? "set()" : "a set";
  case Kind::Storage:
    return "a storage";
  default:
    return classOf(value) ? classOf(value)->fullName() : "an object";
  }
}

} // namespace

std::string Step::str() const {
  if (!key)
    return std::to_string(position);
  auto text = textOf(key);
  return text ? text->str() : describe(key);
}

void forEachChild(Node &node, function_ref<void(Step, Value *)> visit) {
  auto visitEntries = [&](Table table) {
    for (Entry entry : table.entries())
      visit({.key = entry.key}, entry.value);
  };
  if (auto module = ModuleView::of(&node))
    llvm::for_each(module->tables(), visitEntries);
  visitEntries(Table::attributesOf(&node));

  int64_t position = 0;
  for (Value *operand : node.operands)
    if (operand)
      visit({.position = isa<Tuple>(node) ? position++ : -1}, operand);
  for (size_t at = 0; at < node.size(); ++at) {
    Mutation mutation = node.mutationAt(at);
    bool numbered = mutation.fill == Fill::Append;
    visit({.key = mutation.key, .position = numbered ? position++ : -1}, mutation.value);
    if (mutation.key)
      visit({}, mutation.key);
  }
}

Paths::Paths(Graph &graph, ArrayRef<Value *> wanted) {
  std::vector<Node *> queue(graph.saves.begin(), graph.saves.end());
  for (Node *save : queue)
    paths[save].owner = save;
  bool all = wanted.empty();
  for (size_t next = 0; next < queue.size(); ++next) {
    wanted = wanted.drop_while([&](Value *value) { return paths.lookup(value).owner; });
    if (!all && wanted.empty())
      return;
    Node *parent = queue[next];
    forEachChild(*parent, [&](Step step, Value *child) {
      if (!isa<Node, Global, String>(child) || paths[child].owner)
        return;
      paths[child] = step.isNamed() ? Path{&paths[parent], step, parent} : paths[parent];
      if (auto *node = dyn_cast<Node>(child))
        queue.push_back(node);
    });
  }
}

std::string Path::str(size_t longest) const {
  SmallVector<std::string> steps;
  size_t size = 0;
  for (const Path *at = this; at; at = at->outer) {
    if (!at->step.isNamed())
      continue;
    if (size > longest) {
      steps.emplace_back("..");
      break;
    }
    size += steps.emplace_back(at->step.str()).size() + 1;
  }
  return llvm::join(llvm::reverse(steps), ".");
}

SmallVector<const Path *> Path::fromRoot() const {
  SmallVector<const Path *> all;
  for (const Path *at = this; at; at = at->outer)
    if (at->step.isNamed())
      all.push_back(at);
  std::reverse(all.begin(), all.end());
  return all;
}

Error forEachPath(Graph &graph, function_ref<void(StringRef path, Value *value)> visit) {
  Paths paths(graph);
  SideTable<bool> isTable;
  for (Archive *save : graph.saves)
    visit("", save->root());
  Budget budget = graph.budget;
  for (Node *owner : collect<Node>(graph)) {
    Node &node = *owner;
    // The entries of these tables count as their owner's.
    if (Table attributes = Table::attributesOf(&node))
      isTable[attributes.node()] = true;
    if (auto module = ModuleView::of(&node))
      for (Table table : module->tables())
        if (table)
          isTable[table.node()] = true;
    if (isTable[&node] || isa<Tensor, Variable, Storage>(node))
      continue;
    SmallVector<std::pair<Step, Value *>> children;
    forEachChild(node, [&](Step step, Value *child) {
      if (step.isNamed())
        children.emplace_back(step, child);
    });
    if (children.empty())
      continue;
    std::string path = paths.of(&node) ? paths.of(&node)->str() : "";
    TRY(budget.spend(Budget::costOf(path) * children.size(), "the paths to its values"));
    for (auto [step, child] : children)
      visit(joinPath(path, step.str()), child);
  }
  return Error::success();
}

std::string joinPath(StringRef outer, StringRef inner) {
  return (outer + (outer.empty() || inner.empty() ? "" : ".") + inner).str();
}

std::pair<StringRef, StringRef> splitKey(StringRef key) {
  return key.contains('.') ? key.rsplit('.') : std::pair(StringRef(""), key);
}

std::string describe(Value *value) { return describe(value, 2); }

std::string floatText(double value) {
  std::array<char, 32> buffer{};
  std::string text(buffer.data(), std::to_chars(buffer.begin(), buffer.end(), value).ptr);
  return text.find_first_of(".en") == std::string::npos ? text + ".0" : text;
}

} // namespace ckpt
