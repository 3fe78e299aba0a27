// The unpickler's stack and memo, which turn a pickle's effects into nodes and their mutations.
#pragma once

#include "IR/Walk.h"

#include <map>

namespace ckpt {

/// A node takes mutations directly only while it is in the slot where it was made. Anything else
/// that has an effect is kept in a Sequence, so writing the graph replays the pickle's own order.
class PickleStack {
public:
  using Values = SmallVector<Value *, 8>;

  explicit PickleStack(Graph &graph) : graph(graph) {}

  /// Pushes a value that has just been made.
  void push(Value *value);
  void mark();
  Expected<Value *> pop();
  Expected<Values> pop(size_t count);
  Expected<Values> popToMark();
  Expected<Value *> top();

  Error discard();
  Error discardToMark();
  Error duplicate();
  /// The value that STOP returns.
  Expected<Value *> finish();

  Error put(uint64_t index);
  Error memoize() { return put(memoSize); }
  Error get(uint64_t index);

  /// Applies one batch to the top value; for SetItem, keys and values alternate.
  Error mutate(Mutation::Op op, ArrayRef<Value *> values);

private:
  struct Slot {
    Value *value;
    bool fresh; ///< Made here, not fetched from the memo.
  };

  size_t floor() const { return marks.empty() ? 0 : marks.back(); }
  Error need(size_t count);
  void pushFetched(Value *value);
  void drop(size_t count);
  Value *afterDiscarded(Value *value);
  void settleDiscarded();
  Node &mutableTop();

  Graph &graph;
  std::vector<Slot> slots;
  std::vector<size_t> marks;
  /// Popped values whose evaluation has yet to be given a place in the graph, the oldest last.
  Values discarded;
  SideTable<bool> fetched;

  std::vector<Value *> denseMemo;
  std::map<uint64_t, Value *> sparseMemo;
  uint64_t memoSize = 0;
};

} // namespace ckpt
