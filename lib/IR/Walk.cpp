#include "IR/Walk.h"

namespace ckpt {
namespace {

void walkFrom(Value *root, SideTable<bool> &seen, function_ref<void(Node &)> visit) {
  SmallVector<Value *, 64> pending(isa<Node>(root), root);
  for (size_t count = pending.size(); count > 0;) {
    Node &node = *cast<Node>(pending[--count]);
    if (std::exchange(seen[&node], true))
      continue;
    visit(node);
    if (size_t most = count + node.operands.size() + 2 * node.mutations.size();
        most > pending.size())
      pending.resize_for_overwrite(most);
    // Without a branch on each edge's kind, the cache misses on all of them overlap.
    auto push = [&, stack = pending.data()](Value *edge) {
      stack[count] = edge;
      count += isa_and_present<Node>(edge);
    };
    for (Mutation &mutation : llvm::reverse(node.mutations)) {
      push(mutation.value);
      push(mutation.key);
    }
    llvm::for_each(llvm::reverse(node.operands), push);
  }
}

void replaceEdges(Node &node, const SideTable<Value *> &replacements) {
  forEachEdge(node, [&](Value *&edge) {
    if (Value *replacement = replacements.lookup(edge))
      edge = replacement;
  });
}

} // namespace

void walk(Value *root, function_ref<void(Node &)> visit) {
  SideTable<bool> seen;
  walkFrom(root, seen, visit);
}

void walk(Graph &graph, function_ref<void(Node &)> visit) {
  SideTable<bool> seen;
  for (Archive *save : graph.saves)
    walkFrom(save, seen, visit);
}

std::vector<std::pair<Node *, Archive *>> collectRaised(Graph &graph,
                                                        function_ref<void(Node &)> visitOther) {
  std::vector<std::pair<Node *, Archive *>> found;
  SideTable<Archive *> homes;
  unsigned saves = 0;
  walk(graph, [&](Node &node) {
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
    else if (visitOther)
      visitOther(node);
  });
  return found;
}

void countUses(Value *root, SideTable<uint8_t> &uses) {
  SmallVector<Node *, 64> pending;
  auto count = [&](Value *value) {
    uint8_t &known = uses[value];
    if (!known && isa<Node>(value))
      pending.push_back(cast<Node>(value));
    known += known < 2;
  };
  count(root);
  while (!pending.empty())
    forEachEdge(*pending.pop_back_val(), count);
}

void replaceAll(Graph &graph, const SideTable<Value *> &replacements) {
  if (!replacements.untouched())
    for (Node *node : graph.nodes())
      replaceEdges(*node, replacements);
}

void replaceReachable(Graph &graph, const SideTable<Value *> &replacements) {
  if (!replacements.untouched())
    walk(graph, [&](Node &node) { replaceEdges(node, replacements); });
}

} // namespace ckpt
