#include "IR/Walk.h"

#include "IR/Prefetch.h"

namespace ckpt {
namespace {

void walkFrom(Value *root, SideTable<bool> &seen, function_ref<void(Node &)> visit,
              Immediates immediates) {
  SmallVector<Value *, 64> pending(isa<Node>(root), root);
  for (size_t count = pending.size(); count > 0;) {
    Node &node = *cast<Node>(pending[--count]);
    if (std::exchange(seen[&node], true))
      continue;
    prefetchNeighbours(node);
    visit(node);
    ArrayRef<Value *> values = !node.hasLinks()                 ? ArrayRef<Value *>()
                               : immediates == Immediates::Skip ? node.slots()
                                                                : node.values();
    if (size_t most = count + node.operands.size() + 2 * values.size(); most > pending.size())
      pending.resize_for_overwrite(most);
    // Without a branch on each edge's kind, the cache misses on all of them overlap.
    auto push = [&, stack = pending.data()](Value *edge) {
      stack[count] = edge;
      count += isa_and_present<Node>(edge);
    };
    bool keysMayLink = !node.hasSharedShape();
    for (size_t at = values.size(); at-- > 0;) {
      push(values[at]);
      if (keysMayLink)
        push(node.rowShape().keyAt(at));
    }
    llvm::for_each(llvm::reverse(node.operands), push);
  }
}

void replaceEdges(Node &node, const SideTable<Value *> &replacements) {
  bool any = false;
  forEachEdge(node, [&](Value *edge) { any |= replacements.lookup(edge) != nullptr; });
  if (any)
    rewire(node, [&](Value *edge) {
      Value *replacement = replacements.lookup(edge);
      return replacement ? replacement : edge;
    });
}

} // namespace

void walk(Value *root, function_ref<void(Node &)> visit) {
  SideTable<bool> seen;
  walkFrom(root, seen, visit, Immediates::Visit);
}

void walk(Graph &graph, function_ref<void(Node &)> visit, Immediates immediates) {
  SideTable<bool> seen;
  for (Archive *save : graph.saves)
    walkFrom(save, seen, visit, immediates);
}

std::vector<std::pair<Node *, Archive *>> collectRaised(Graph &graph) {
  std::vector<std::pair<Node *, Archive *>> found;
  SideTable<Archive *> homes;
  unsigned saves = 0;
  walk(
      graph,
      [&](Node &node) {
        // What has no home listed belongs to the first save, so one save needs no list.
        saves += isa<Archive>(node);
        Archive *home = isa<Archive>(node) ? cast<Archive>(&node) : homes.lookup(&node);
        home = home ? home : graph.saves[0];
        if (saves > 1)
          forEachEdge(node, [&](Value *edge) {
            if (isa<Node>(edge))
              homes[edge] = home;
          });
        if (isa<Storage, Tensor, Variable>(node))
          found.emplace_back(&node, home);
      },
      Immediates::Skip);
  return found;
}

void countUses(Value *root, SideTable<uint8_t> &uses) {
  std::vector<Node *> pending;
  auto countAll = [&](ArrayRef<Value *> values) __attribute__((always_inline)) {
    for (Value *value : values) {
      if (!isa_and_present<String, Global, Node, BigInt>(value))
        continue;
      prefetchAfter(value);
      uint8_t &known = uses[value];
      if (!known && isa<Node>(value))
        pending.push_back(cast<Node>(value));
      known += known < 2;
    }
  };
  llvm::DenseMap<const RowShape *, unsigned> instances;
  countAll(root);
  while (!pending.empty()) {
    const Node &node = *pending.back();
    pending.pop_back();
    prefetchNeighbours(node);
    size_t known = pending.size();
    countAll(node.operands);
    if (!node.isEmpty()) {
      // After two nodes of one shape, its keys are counted out.
      if (const RowShape &shape = node.rowShape();
          !shape.isShared || shape.keys.size() < 3 || ++instances[&shape] <= 2)
        countAll(shape.keys);
      if (node.hasLinks() || node.hasStrings)
        countAll(node.slots());
    }
    std::reverse(pending.begin() + known, pending.end());
  }
}

void replaceAll(Graph &graph, const SideTable<Value *> &replacements) {
  if (replacements.untouched())
    return;
  graph.announceReplacing();
  for (ArrayRef<Node *> nodes : {graph.formerImmediates(), graph.nodes()})
    for (Node *node : nodes)
      replaceEdges(*node, replacements);
}

void replaceReachable(Graph &graph, const SideTable<Value *> &replacements) {
  if (!replacements.untouched())
    rewireReachable(graph, [&](Node &node) { replaceEdges(node, replacements); });
}

void rewireReachable(Graph &graph, function_ref<void(Node &)> edit) {
  graph.announceReplacing();
  walk(graph, edit);
}

} // namespace ckpt
