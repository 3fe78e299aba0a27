// Finds and edits the attributes, entries and elements that rules name.
#pragma once

#include "IR/Views.h"
#include "IR/Walk.h"

#include "llvm/ADT/PointerIntPair.h"

#include <deque>

namespace ckpt {

/// A key in something. `value` is what is there now, or null.
struct Place {
  Value *owner = nullptr, *key = nullptr, *value = nullptr;
  /// Null for an element of a list or tuple, and for an object that has no attributes yet.
  Table table;
  bool isAttribute = false;
};

/// Every edit of a rule goes through here, which remembers what the input had.
class Places {
public:
  explicit Places(Graph &graph) : graph(graph) {}

  /// `owner.name` and `owner[key]`. A place in something that has no such places is just empty.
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
  /// The tables in which one key was edited, and whether each had it before. Few keys are ever
  /// asked about, so edits are only listed until then.
  struct History {
    SmallVector<llvm::PointerIntPair<Node *, 1, bool>, 1> edits;
    llvm::DenseMap<Node *, bool> filledAtFirst;
  };

  Graph &graph;
  std::deque<History> histories;
  TextMap<History *> historyByKey;
  /// Spares hashing a key that is used again.
  SideTable<History *> historyByString;
};

} // namespace ckpt
