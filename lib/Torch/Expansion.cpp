#include "Torch/Expansion.h"

#include "IR/Prefetch.h"
#include "IR/Views.h"
#include "IR/Walk.h"
#include "Support/Limits.h"

namespace ckpt {
namespace {

uint64_t widthOf(Node *node) { return node ? node->operands.size() + node->size() : 0; }

/// Python keeps no tuple's hash, so a tuple that holds another twice costs double.
Error chargeKey(Budget &budget, Value *key, unsigned depth = 0) {
  constexpr const char *what = "the keys that it hashes";
  if (auto *string = dyn_cast<String>(key))
    return budget.spend(Budget::costOf(string->value), what);
  auto *tuple = dyn_cast<Tuple>(resultOf(key));
  if (!tuple)
    return Error::success();
  if (depth == limits::nesting)
    return fail("a key is nested deeper than the limit of {0}", limits::nesting);
  TRY(budget.spend(tuple->operands.size(), what));
  for (Value *element : tuple->operands)
    TRY(chargeKey(budget, element, depth + 1));
  return Error::success();
}

/// The first copy of anything is paid for by its bytes in the file.
class Copies {
public:
  explicit Copies(Budget &budget) : budget(budget) {}

  Error charge(Value *value, unsigned levels) {
    constexpr const char *what = "the arguments that its calls share";
    value = resultOf(value);
    Object *encoded = asCallOf(value, "_codecs", "encode");
    if (auto *string = dyn_cast<String>(
            encoded && !encoded->arguments().empty() ? encoded->arguments()[0] : value))
      return budget.spend(isRepeated(value) ? Budget::costOf(string->value) : 0, what);
    if (!isa<Tuple, List, Dict>(value) && !asCallOf(value, "torch", "Size"))
      return Error::success();
    auto *node = cast<Node>(value);
    TRY(budget.spend(isRepeated(node) ? widthOf(node) : 0, what));
    if (levels == 1 || isa<Dict>(node))
      return Error::success();
    for (Value *operand : node->operands)
      TRY(charge(operand, levels - 1));
    for (Value *part : node->values())
      TRY(charge(part, levels - 1));
    return Error::success();
  }

private:
  bool isRepeated(Value *value) { return std::exchange(seen[value], true); }

  Budget &budget;
  SideTable<bool> seen;
};

/// How deep into its arguments a callee reads.
unsigned levelsRead(const Global &callee) {
  if (callee.isTorchs)
    return limits::tensorRank;
  if (callee.isUnder("numpy") || callee.is("collections", "OrderedDict"))
    return 2;
  return callee.module == "_codecs" || callee.module == "collections" ||
         callee.isUnder("pathlib") || (callee.module == "builtins" && callee.name != "getattr");
}

Error chargeOwnTables(Budget &budget, Node &node) {
  auto charge = [&](Table table) {
    return budget.spend(widthOf(table.node()), "the attributes that its objects share");
  };
  if (Table attributes = Table::attributesOf(&node)) {
    TRY(charge(attributes));
    TRY(charge(Table::of(attributes.get("_metadata"))));
    if (auto module = ModuleView::of(&node))
      for (Table table : module->tables())
        TRY(charge(table));
  }
  if (auto optimizer = OptimizerView::of(&node)) {
    TRY(charge(optimizer->state));
    for (Table group : optimizer->groups) {
      TRY(charge(group));
      TRY(budget.spend(widthOf(dyn_cast<Node>(group.get("params"))),
                       "the groups of its optimizers"));
    }
  }
  return Error::success();
}

} // namespace

Error chargeArguments(Graph &graph, ArrayRef<Object *> calls) {
  Copies copies(graph.budget);
  for (Object *call : calls) {
    Global &callee = *call->global();
    unsigned levels = levelsRead(callee);
    if (levels == 0)
      continue;
    for (Value *argument : call->arguments())
      TRY(copies.charge(argument, levels));
    // Arrays, and the tensors of 0.1.10, get their contents as a tuple of state.
    for (Value *field : stateOf(*call))
      TRY(copies.charge(field, 1));
    if (callee.is("builtins", "frozenset") && !call->arguments().empty())
      for (Value *element : elementsOf(call->arguments()[0]).value_or(SmallVector<Value *>()))
        TRY(chargeKey(graph.budget, element));
  }
  return Error::success();
}

Error chargeTables(Graph &graph, size_t first) {
  for (Node *node : graph.nodes().drop_front(first)) {
    prefetchNeighbours(*node);
    if (node->isEmpty())
      continue;
    // The keys of a shared shape are short.
    for (Value *key :
         node->hasSharedShape() ? ArrayRef<Value *>() : ArrayRef(node->rowShape().keys))
      if (key)
        TRY(chargeKey(graph.budget, key));
    if (node->has(Fill::Add))
      for (Value *member : node->valuesBy(Fill::Add))
        TRY(chargeKey(graph.budget, member));
    if (graph.sharesNodes)
      TRY(chargeOwnTables(graph.budget, *node));
  }
  return Error::success();
}

} // namespace ckpt
