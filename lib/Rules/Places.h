// Finds and edits the attributes, entries and elements that rules name.
#pragma once

#include "IR/Views.h"

#include <map>

namespace ckpt {

/// A key in something. `value` is what is there now, or null.
struct Place {
  Value *owner = nullptr, *key = nullptr, *value = nullptr;
  /// Null for an element of a list or tuple, and for an object that has no attributes yet.
  Table table;
  bool isAttribute = false;
};

/// Every edit of a rule goes through here, which keeps lookups in large dicts quick and remembers
/// what the input had.
class Places {
public:
  explicit Places(Graph &graph) : graph(graph) {}

  /// `owner.name` and `owner[key]`. A place in something that has no such places is just empty.
  Place attribute(Value *owner, String *name);
  Place index(Value *owner, Value *key);

  Error set(const Place &place, Value *value);
  Error erase(const Place &place);
  /// Keeps the entry's position if it stays in its table.
  Error move(const Place &from, const Place &to);

  /// Whether the place was filled before any edit.
  bool wasFilled(const Place &place) const;
  /// Says that tables have been changed by other means.
  void forgetPositions() { positions.clear(); }

private:
  using Positions = llvm::DenseMap<StringRef, size_t>;

  Place in(Table table, Value *owner, Value *key, bool isAttribute);
  Mutation *find(Table table, Value *key);
  void remember(const Place &place, Table table);

  Graph &graph;
  /// For each text key of a large table, a position at or after its entry.
  std::map<Node *, Positions> positions;
  llvm::DenseMap<std::pair<Node *, StringRef>, bool> filledAtFirst;
};

} // namespace ckpt
