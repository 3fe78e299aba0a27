#include "IR/Paths.h"

#include "IR/Views.h"
#include "Support/Text.h"

#include "llvm/ADT/StringExtras.h"

#include <charconv>

namespace ckpt {
namespace {

std::string describe(Value *value, unsigned depth);

std::string describeElements(ArrayRef<Value *> elements, unsigned depth) {
  constexpr size_t most = 6;
  if (depth == 0 && !elements.empty())
    return "...";
  SmallVector<std::string> parts;
  for (Value *element : elements.take_front(most))
    parts.push_back(describe(element, depth - 1));
  return llvm::join(parts, ", ") + (elements.size() > most ? ", ..." : "");
}

std::string describe(Value *value, unsigned depth) {
  if (auto elements = elementsOf(value)) {
    std::string inner = describeElements(*elements, depth);
    return isa<List>(value) ? "[" + inner + "]"
                            : "(" + inner + (elements->size() == 1 ? ",)" : ")");
  }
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
    return cast<Dict>(value)->mutations.empty() ? "{}" : "a dict";
  case Kind::Set:
    return cast<Set>(value)->mutations.empty() ? "set()" : "a set";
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
    for (Mutation &entry : table.entries())
      visit({.key = entry.key}, entry.value);
  };
  if (auto module = ModuleView::of(&node))
    llvm::for_each(module->tables(), visitEntries);
  visitEntries(Table::attributesOf(&node));

  int64_t position = 0;
  for (Value *operand : node.operands)
    if (operand)
      visit({.position = isa<Tuple>(node) ? position++ : -1}, operand);
  for (Mutation &mutation : node.mutations) {
    bool numbered = mutation.op == Mutation::Op::Append;
    visit({.key = mutation.key, .position = numbered ? position++ : -1}, mutation.value);
    if (mutation.key)
      visit({}, mutation.key);
  }
}

Paths::Paths(Graph &graph) {
  std::vector<Node *> queue(graph.saves.begin(), graph.saves.end());
  for (Node *save : queue)
    links[save].parent = save;
  for (size_t next = 0; next < queue.size(); ++next) {
    Node *parent = queue[next];
    forEachChild(*parent, [&](Step step, Value *child) {
      if (!isa<Node, Global, String>(child) || links[child].parent)
        return;
      links[child] = {parent, step};
      if (auto *node = dyn_cast<Node>(child))
        queue.push_back(node);
    });
  }
}

std::optional<std::string> Paths::to(Value *value) {
  if (!links[value].parent)
    return std::nullopt;
  SmallVector<std::string> steps;
  for (; links[value].parent != value; value = links[value].parent)
    if (links[value].step.isNamed())
      steps.push_back(links[value].step.str());
  return llvm::join(llvm::reverse(steps), ".");
}

void forEachPath(Graph &graph, function_ref<void(StringRef path, Value *value)> visit) {
  Paths paths(graph);
  SideTable<bool> isTable;
  for (Archive *save : graph.saves)
    visit("", save->root());
  walk(graph, [&](Node &node) {
    // The entries of these tables count as their owner's.
    if (Table attributes = Table::attributesOf(&node))
      isTable[attributes.node()] = true;
    if (auto module = ModuleView::of(&node))
      for (Table table : module->tables())
        if (table)
          isTable[table.node()] = true;
    if (isTable[&node] || isa<Tensor, Variable, Storage>(node))
      return;
    std::string path = paths.to(&node).value_or("");
    forEachChild(node, [&](Step step, Value *child) {
      if (step.isNamed())
        visit(joinPath(path, step.str()), child);
    });
  });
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
