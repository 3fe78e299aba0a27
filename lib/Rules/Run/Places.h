// Finds and edits the attributes, entries and elements that rules name.
#pragma once

#include "IR/Views.h"
#include "IR/Walk.h"

#include "llvm/ADT/PointerIntPair.h"

#include <deque>

namespace ckpt {

/// An attribute, entry or element of `owner`. `value` is what it holds now, or null.
struct Place {
  Value *owner = nullptr, *key = nullptr, *value = nullptr;
  /// Null for an element of a list or tuple, and for an object that has no attributes yet.
  Table table;
  bool isAttribute = false;
};

/// Every edit that a rule makes goes through this class, which remembers which places the input had
/// filled.
class Places {
public:
  explicit Places(Graph &graph) : graph(graph) {}

  /// Resolve `owner.name` and `owner[key]`. If `owner` has no attributes or items, the place is
  /// empty.
  Place attribute(Value *owner, String *name);
  Place index(Value *owner, Value *key);

  /// False only if `owner.name` is empty for every owner.
  bool mayHaveAttribute(StringRef name);

  Error set(const Place &place, Value *value);
  Error erase(const Place &place);
  /// Keeps the entry's position if it stays in its table.
  Error move(const Place &from, const Place &to);

  /// Notes that a key is about to be edited. The edits above do so themselves.
  void remember(Value *key, Table table, bool isFilled);
  /// Whether the place was filled before any edit.
  bool wasFilled(const Place &place);

private:
  /// The tables in which one key was edited, and whether each had the key before. Few keys are ever
  /// queried, so edits are only appended to `edits` until wasFilled needs the map.
  struct History {
    SmallVector<llvm::PointerIntPair<Node *, 1, bool>, 1> edits;
    llvm::DenseMap<Node *, bool> filledAtFirst;
  };

  Graph &graph;
  std::deque<History> histories;
  TextMap<History *> historyByKey;
  /// A cache that avoids hashing the same String again.
  SideTable<History *> historyByString;
};

} // namespace ckpt
