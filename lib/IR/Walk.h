// Visits and rewires a graph without recursion.
#pragma once

#include "IR/Graph.h"

namespace ckpt {

/// Maps each Value to a T, which is zero until it is set. Memory is allocated in pages, only for
/// the ids that are used. References into the table stay valid.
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
  /// `directory` grows with the highest id, which is too costly for files that have a small pickle
  /// for each tensor. So a table with at most `fewPages` pages lists only those numbered below
  /// `lowPages`, and finds the others by linear search.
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

/// Like forEachEdge, but guarantees only the edges that lead to a Node or a Global. It may visit
/// other edges too, and may skip immediates.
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

/// Replaces each edge of `node` with `change(edge)`.
template <typename Change>
void rewire(Node &node, Change change) {
  node.rewire([&](Value *edge, Node::Role, size_t) -> Value * { return change(edge); });
}

/// Visits once each node that `root` reaches, parents first. A node's edges are followed after it
/// has been visited, so `visit` may change them.
void walk(Value *root, function_ref<void(Node &)> visit);
/// Whether a walk visits immediates (see Node::immediateTable). Skipping them avoids making a node
/// for each empty OrderedDict.
enum class Immediates : uint8_t { Visit, Skip };
/// Walks all the saves of `graph`, visiting each node once, parents first.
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

/// Counts the references to each string, global, node and large integer that `root` reaches. A
/// count stops at two.
void countUses(Value *root, SideTable<uint8_t> &uses);

/// Redirects every edge to a value in `replacements` to that value's replacement, even in
/// unreachable nodes.
void replaceAll(Graph &graph, const SideTable<Value *> &replacements);
/// Like replaceAll, but only in nodes that the saves reach. This is faster when most nodes are
/// unreachable.
void replaceReachable(Graph &graph, const SideTable<Value *> &replacements);

/// Notifies the graph's watchers, and then walks the graph so that `edit` can replace each node's
/// edges.
void rewireReachable(Graph &graph, function_ref<void(Node &)> edit);

} // namespace ckpt
