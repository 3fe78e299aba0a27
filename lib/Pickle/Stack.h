// The unpickler's stack and memo, which turn a pickle's effects into nodes and their mutations.
#pragma once

#include "IR/Views.h"
#include "IR/Walk.h"

#include <map>

namespace ckpt {

/// A node takes mutations directly only while it is in the slot where it was made. Anything else
/// that has an effect is kept in a Sequence, so writing the graph replays the pickle's own order.
class PickleStack {
public:
  /// Popped values, which are valid until the next push.
  using Values = ArrayRef<Value *>;

  explicit PickleStack(Graph &graph) : graph(graph) {}

  /// Pushes a value that has just been made.
  void push(Value *value) {
    settleDiscarded();
    slots.push_back(discarded.empty() ? value : afterDiscarded(value));
    fresh.push_back(true);
  }
  void mark() {
    settleDiscarded();
    marks.push_back(std::exchange(floor, slots.size()));
  }
  Expected<Values> pop(size_t count) {
    TRY(need(count));
    settleDiscarded();
    Values values = Values(slots).take_back(count);
    shrink(count);
    return values;
  }
  Expected<Value *> pop() { return TRY(pop(1)).front(); }
  Expected<Values> popToMark();
  Expected<Value *> top() {
    TRY(need(1));
    return resultOf(slots.back());
  }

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
  Error need(size_t count) const {
    return slots.size() - floor < count ? underflow() : Error::success();
  }
  static Error underflow();
  void shrink(size_t count) {
    slots.pop_back_n(count);
    fresh.pop_back_n(count);
  }
  void pushFetched(Value *value);
  void drop(size_t count);
  Value *afterDiscarded(Value *value);
  /// Makes what was popped an effect on the value below it, if there is one.
  void settleDiscarded() {
    if (!discarded.empty() && slots.size() > floor)
      attachDiscarded();
  }
  void attachDiscarded();
  Node &mutableTop();

  Graph &graph;
  SmallVector<Value *, 32> slots;
  /// For each slot: whether its value was made there, not fetched from the memo.
  SmallVector<bool, 32> fresh;
  /// The position of the last mark, and those of the marks below it.
  size_t floor = 0;
  SmallVector<size_t> marks;
  /// Popped values whose evaluation has yet to be given a place in the graph, the oldest last.
  SmallVector<Value *> discarded;
  SideTable<bool> fetched;

  SmallVector<Value *, 0> denseMemo;
  std::map<uint64_t, Value *> sparseMemo;
  uint64_t memoSize = 0;
};

} // namespace ckpt
