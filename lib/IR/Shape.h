// Says how the values in a node's row got there: under which keys, and by which steps of a pickle.
#pragma once

#include "IR/Value.h"
#include "Support/TextMap.h"

#include <bitset>
#include <deque>
#include <memory>
#include <unordered_map>

namespace ckpt {

class Graph;

/// The ways in which a pickle fills a node after constructing it.
enum class Fill : uint8_t {
  Append,
  SetItem,
  Add,
  SetState,
  Effect, ///< Evaluates the value and discards it, as cloudpickle's state setters do.
};

/// Nodes that are filled in the same way share one immutable shape. For example, all plain lists
/// share one, as do all small dicts with the same keys in the same order. Editing such a node moves
/// it to another shape. A large or unusual node has its own shape, which is edited in place.
struct RowShape {
  static constexpr uint32_t absent = UINT32_MAX;
  /// The limits for a shared shape: the number of keys, and the bytes in one key.
  static constexpr size_t mostShared = 64, longestShared = 64;

  struct Step {
    Fill fill;
    /// The node is reachable from this value, so earlier steps must be taken before it is built.
    bool barrier = false;
  };

  /// Finds the keys of a large table. It is made once the table has been searched often.
  struct Index {
    TextMap<uint32_t> texts;
    std::unordered_map<int64_t, uint32_t> integers;
    /// False if a key occurs twice, or if a float or bool key could equal an integer. The index
    /// cannot be used then.
    bool isExact = true;
  };

  Step stepAt(size_t position) const { return steps.empty() ? Step{fill} : steps[position]; }
  Value *keyAt(size_t position) const { return keys.empty() ? nullptr : keys[position]; }

  Graph *graph;
  /// How every value got there, if `steps` is empty.
  Fill fill;
  bool isShared;
  /// Empty if no value has a key. Otherwise it has one entry for each value, null where there is no
  /// key.
  SmallVector<Value *, 0> keys;
  SmallVector<Step, 0> steps;
  /// Whether an item or an element has ever come after a state or an effect.
  bool hasInnerState = false;

  // Only for a shared shape.
  SmallVector<uint16_t, 0> tags;
  /// Where a module keeps its parameters, buffers and children.
  std::array<uint32_t, 3> moduleTables{absent, absent, absent};
  /// Cached transitions: the shape without the key at each position, and the shape with the key
  /// that was most recently added to this one.
  SmallVector<RowShape *, 0> without;
  RowShape *extended = nullptr;

  // Only for a shape that belongs to one node.
  /// The number of holes. A hole is a dropped entry that still takes a place in the row, with a
  /// null value.
  uint32_t holes = 0;
  unsigned searches = 0;
  std::unique_ptr<Index> index;
  /// Hashes of the last dotted component of each key. Table::mayHaveEnding builds them on demand.
  std::unique_ptr<std::bitset<4096>> endings;
};

/// The names of the attributes in `RowShape::moduleTables`.
constexpr std::array<StringRef, 3> moduleTableNames{"_parameters", "_buffers", "_modules"};

/// The shapes of one graph.
class Shapes {
public:
  explicit Shapes(Graph &graph);

  /// The shared shape of a row without keys whose values were all added by `fill`.
  RowShape *run(Fill fill) { return &all[static_cast<size_t>(fill)]; }
  /// The shared shape with these keys, or null if they cannot be shared. Keys must be few, short
  /// strings.
  RowShape *shared(ArrayRef<Value *> keys);
  /// Like `shared`, for the keys of `shape` with one key added or removed.
  RowShape *with(RowShape &shape, Value *key);
  RowShape *without(RowShape &shape, size_t position);
  /// An unshared copy of `shape`, which may belong to another graph.
  RowShape *ownCopy(const RowShape &shape);
  /// Takes back a shape that its node no longer has.
  void release(RowShape &shape);

  /// Records a key that is added to an unshared shape.
  void noteKey(Value *key) {
    tags.set(key->tag);
    ownTags.set(key->tag);
    entryTags.set(key->tag);
  }
  /// False only if no node has ever had this key.
  bool mayHaveKey(StringRef key) const { return tags[String::tagOf(key)]; }
  /// False only if this key has never occurred outside the `__dict__` of a module.
  bool mayHaveEntry(const Value *key) const { return entryTags[key->tag]; }
  /// Like mayHaveKey, but slower and with fewer false positives.
  bool mayHaveExactKey(StringRef key) const;

private:
  Graph &graph;
  std::deque<RowShape> all;
  llvm::DenseMap<uint64_t, RowShape *> byHash;
  /// For each number of keys, the shape that was asked for last.
  std::array<RowShape *, RowShape::mostShared + 1> recent{};
  std::vector<RowShape *> released;
  size_t sharedKeys = 0;
  std::bitset<UINT16_MAX + 1> tags, ownTags, entryTags;
};

} // namespace ckpt
