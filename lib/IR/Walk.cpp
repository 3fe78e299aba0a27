#include "IR/Walk.h"

namespace ckpt {
namespace {

void walkFrom(Value *root, SideTable<bool> &seen, function_ref<void(Node &)> visit) {
  std::vector<Node *> pending;
  auto push = [&](Value *value) {
    if (isa<Node>(value) && !seen[value])
      pending.push_back(cast<Node>(value));
  };
  push(root);
  while (!pending.empty()) {
    Node *node = pending.back();
    pending.pop_back();
    if (std::exchange(seen[node], true))
      continue;
    visit(*node);
    auto first = std::ssize(pending);
    forEachEdge(*node, push);
    std::reverse(pending.begin() + first, pending.end());
  }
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

std::vector<std::pair<Node *, Archive *>> collectRaised(Graph &graph) {
  std::vector<std::pair<Node *, Archive *>> found;
  SideTable<Archive *> homes;
  walk(graph, [&](Node &node) {
    Archive *home = isa<Archive>(node) ? cast<Archive>(&node) : homes[&node];
    forEachEdge(node, [&](Value *edge) {
      if (isa<Node>(edge))
        homes[edge] = home;
    });
    if (isa<Storage, Tensor, Variable>(node))
      found.emplace_back(&node, home);
  });
  return found;
}

void countUses(Value *root, SideTable<uint8_t> &uses) {
  auto count = [&](Value *value) {
    uint8_t &known = uses[value];
    known += known < 2;
  };
  count(root);
  walk(root, [&](Node &node) { forEachEdge(node, count); });
}

void replaceAll(Graph &graph, SideTable<Value *> &replacements) {
  for (Node *node : graph.nodes())
    forEachEdge(*node, [&](Value *&edge) {
      if (Value *replacement = replacements[edge])
        edge = replacement;
    });
}

} // namespace ckpt
