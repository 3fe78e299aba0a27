// Visits and rewires a graph without recursion.
#pragma once

#include "IR/Graph.h"

namespace ckpt {

/// A T for each value, zero until it is set. It costs memory only near the values that it is
/// asked about, and references into it stay valid.
template <typename T>
class SideTable {
public:
  T &operator[](const Value *value) {
    T *page = pageOf(value);
    return (page ? page : addPage(value))[value->id % pageSize];
  }
  /// Reads without taking memory.
  T lookup(const Value *value) const {
    T *page = pageOf(value);
    return page ? page[value->id % pageSize] : T();
  }
  /// Whether `[]` has never been used.
  bool untouched() const { return pages.empty(); }

private:
  static constexpr size_t pageSize = 1024;
  /// A directory grows with the graph, and some files have a small pickle for each tensor. So a
  /// table of a few pages lists there only the low ones, and searches for the others.
  static constexpr size_t fewPages = 8, lowPages = 64;

  T *pageOf(const Value *value) const {
    size_t number = value->id / pageSize;
    return number < directory.size() ? directory[number] : search(number);
  }

  T *search(size_t number) const {
    for (size_t i = 0; pages.size() <= fewPages && i < pages.size(); ++i)
      if (pages[i].first == number)
        return pages[i].second.get();
    return nullptr;
  }

  [[gnu::noinline]] T *addPage(const Value *value) {
    pages.emplace_back(value->id / pageSize, std::make_unique<T[]>(pageSize));
    for (const auto &[number, page] : ArrayRef(pages).take_back(fewPages + 1))
      if (number < lowPages || pages.size() > fewPages) {
        directory.resize(std::max(directory.size(), number + 1));
        directory[number] = page.get();
      }
    return pages.back().second.get();
  }

  std::vector<std::pair<size_t, std::unique_ptr<T[]>>> pages;
  std::vector<T *> directory;
};

/// Calls `visit` with each edge of `node`, in the order of evaluation.
template <typename Visit>
void forEachEdge(const Node &node, Visit visit) {
  for (Value *operand : node.operands)
    if (operand)
      visit(operand);
  ArrayRef<Value *> values = node.values(), keys = node.rowShape().keys;
  for (size_t at = 0; at < values.size(); ++at) {
    if (at < keys.size() && keys[at])
      visit(keys[at]);
    visit(values[at]);
  }
}

/// The same for the edges that lead to a node or a name, and perhaps a few more. It may leave
/// immediates out.
template <typename Visit>
void forEachLink(const Node &node, Visit visit) {
  if (node.hasLinks() && !node.hasSharedShape())
    return forEachEdge(node, visit);
  for (Value *operand : node.operands)
    if (operand)
      visit(operand);
  if (node.hasLinks())
    for (Value *value : node.slots())
      visit(value);
}

/// Points each edge of `node` at what `change` gives for it.
template <typename Change>
void rewire(Node &node, Change change) {
  node.rewire([&](Value *edge, Node::Role, size_t) -> Value * { return change(edge); });
}

/// Visits once each node that `root` reaches, parents first. A node's edges are followed after it
/// has been visited, so `visit` may change them.
void walk(Value *root, function_ref<void(Node &)> visit);
/// A walk that has no use for empty OrderedDicts need not have nodes made of them.
enum class Immediates : uint8_t { Visit, Skip };
/// The same over all the saves of a graph.
void walk(Graph &graph, function_ref<void(Node &)> visit,
          Immediates immediates = Immediates::Visit);

/// The reachable nodes of one class, parents first.
template <typename T>
std::vector<T *> collect(Graph &graph) {
  std::vector<T *> found;
  walk(
      graph,
      [&](Node &node) {
        if (auto *wanted = dyn_cast<T>(&node))
          found.push_back(wanted);
      },
      std::is_base_of_v<T, Object> ? Immediates::Visit : Immediates::Skip);
  return found;
}

/// The reachable storages, tensors and parameters, parents first, each with the save that holds it.
std::vector<std::pair<Node *, Archive *>> collectRaised(Graph &graph);

/// Counts the edges that lead to each string, name, node and large integer from `root`, up to two.
void countUses(Value *root, SideTable<uint8_t> &uses);

/// Points every edge that leads to a value with a replacement at the replacement, in unreachable
/// nodes too.
void replaceAll(Graph &graph, const SideTable<Value *> &replacements);
/// The same for the nodes that the saves reach, which is quicker where most are left over.
void replaceReachable(Graph &graph, const SideTable<Value *> &replacements);

/// A walk in which `edit` replaces the edges of each node by rules of its own.
void rewireReachable(Graph &graph, function_ref<void(Node &)> edit);

} // namespace ckpt
