#include "Passes/SpellOut.h"

#include "IR/Views.h"
#include "IR/Walk.h"
#include "Rules/Functions/Operators.h"

#include "llvm/Support/ConvertUTF.h"

namespace ckpt {
namespace {

/// The call that a pickle of protocol 2 has for a set or for bytes; any other value is itself.
Value *asCall(Graph &graph, Value *value) {
  if (isa<Set>(value))
    return graph.call(graph.global("builtins", "set"), graph.list(iterate(value)));
  if (value->kind != Kind::Bytes)
    return value;
  std::string text;
  for (uint8_t byte : cast<String>(value)->value.bytes()) {
    std::array<char, UNI_MAX_UTF8_BYTES_PER_CODE_POINT> encoded{};
    char *end = encoded.data();
    llvm::ConvertCodePointToUTF8(byte, end);
    text.append(encoded.data(), end);
  }
  return graph.call(graph.global("_codecs", "encode"),
                    {graph.borrow(Kind::Text, graph.keep(text)), graph.text("latin1")});
}

Tuple *entryFor(Graph &graph, Value *name, Object &call) {
  List *items = graph.list({});
  for (Entry entry : Table::itemsOf(call).entries())
    items->append(graph.tuple({entry.key, entry.value}));
  SmallVector<Value *> states = call.valuesBy(Fill::SetState);
  return graph.tuple({name, graph.tuple(call.arguments()), items,
                      graph.list(call.valuesBy(Fill::Append)),
                      states.empty() ? graph.none() : states.back()});
}

void spellOutIn(Graph &graph, Archive &save, const llvm::StringSet<> &names) {
  List *table = graph.list({});
  SideTable<Value *> references;
  SideTable<bool> seen;
  SmallVector<Node *> pending;
  auto visit = [&](Value *edge) {
    if (!std::exchange(seen[edge], true)) {
      Value *value = asCall(graph, edge);
      Global *global = isa<Global>(value) ? cast<Global>(value) : classOf(value);
      if (global && names.contains(global->fullName())) {
        references[edge] = graph.tuple({graph.text("ckpt-opt"), graph.integer(std::ssize(*table))});
        Value *name = graph.text(global->fullName());
        table->append(pending.emplace_back(
            value == global ? graph.tuple(name) : entryFor(graph, name, *cast<Object>(value))));
      } else if (isa<Node>(edge) && !isa<Archive>(edge)) {
        pending.push_back(cast<Node>(edge));
      }
    }
    Value *reference = references.lookup(edge);
    return reference ? reference : edge;
  };
  Value *root = visit(save.root());
  while (!pending.empty())
    rewire(*pending.pop_back_val(), visit);
  save.setRoot(graph.tuple({root, table}));
}

} // namespace

void spellBytesAsCalls(Graph &graph) {
  if (!graph.hasBinaryStrings())
    return;
  SideTable<Value *> calls;
  walk(graph, [&](Node &node) {
    rewire(node, [&](Value *edge) {
      if (edge->kind != Kind::Bytes)
        return edge;
      return calls[edge] ? calls[edge] : calls[edge] = asCall(graph, edge);
    });
  });
}

void spellOut(Graph &graph, const llvm::StringSet<> &names) {
  for (Archive *save : graph.saves)
    spellOutIn(graph, *save, names);
}

} // namespace ckpt
