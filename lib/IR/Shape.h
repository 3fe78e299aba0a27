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

/// Nodes that are filled alike share one shape, which never changes: all plain lists do, and all
/// small dicts with the same names in the same order. An edit moves a node to another shape. A
/// large or unusual node has a shape to itself, which changes with it.
struct RowShape {
  static constexpr uint32_t absent = UINT32_MAX;
  /// The most keys of a shared shape, and the longest.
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
    /// Otherwise a key may stand twice, or a float may equal an integer, and the index is no use.
    bool isExact = true;
  };

  Step stepAt(size_t position) const { return steps.empty() ? Step{fill} : steps[position]; }
  Value *keyAt(size_t position) const { return keys.empty() ? nullptr : keys[position]; }

  Graph *graph;
  /// How every value got there, if `steps` is empty.
  Fill fill;
  bool isShared;
  /// Empty if no value has a key. Otherwise it is null for those without one.
  SmallVector<Value *, 0> keys;
  SmallVector<Step, 0> steps;
  /// Whether an item or an element has ever come after a state or an effect.
  bool hasInnerState = false;

  // Only for a shared shape.
  SmallVector<uint16_t, 0> tags;
  /// Where a module keeps its parameters, buffers and children.
  std::array<uint32_t, 3> moduleTables{absent, absent, absent};
  /// The shapes that dropping each key, and adding the key that was added last, lead to.
  SmallVector<RowShape *, 0> without;
  RowShape *extended = nullptr;

  // Only for a shape of one node.
  /// How many entries are dropped, and still take a place in the row, with a null value.
  uint32_t holes = 0;
  unsigned searches = 0;
  std::unique_ptr<Index> index;
  /// Hashes of the names that end its keys, once someone has asked.
  std::unique_ptr<std::bitset<4096>> endings;
};

/// The names of the attributes in `RowShape::moduleTables`.
constexpr std::array<StringRef, 3> moduleTableNames{"_parameters", "_buffers", "_modules"};

/// The shapes of one graph.
class Shapes {
public:
  explicit Shapes(Graph &graph);

  /// For values without keys that all got there in one way.
  RowShape *run(Fill fill) { return &all[static_cast<size_t>(fill)]; }
  /// Null unless the keys are few and short texts.
  RowShape *shared(ArrayRef<Value *> keys);
  /// The same for one key more or less.
  RowShape *with(RowShape &shape, Value *key);
  RowShape *without(RowShape &shape, size_t position);
  /// A copy for one node, which may be of another graph.
  RowShape *ownCopy(const RowShape &shape);
  /// Takes back a shape that its node no longer has.
  void release(RowShape &shape);

  /// For a key that a node with a shape to itself gains.
  void noteKey(Value *key) {
    tags.set(key->tag);
    ownTags.set(key->tag);
    entryTags.set(key->tag);
  }
  /// False only if no node has ever had this key.
  bool mayHaveKey(StringRef key) const { return tags[String::tagOf(key)]; }
  /// False only if this key has stood nowhere but among the attributes of modules.
  bool mayHaveEntry(const Value *key) const { return entryTags[key->tag]; }
  /// As `mayHaveKey`, more slowly and more often false.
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
