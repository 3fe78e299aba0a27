// The unpickler's stack and memo, which turn a pickle's effects into nodes and their rows.
#pragma once

#include "IR/Views.h"
#include "IR/Walk.h"
#include "Pickle/Fetches.h"
#include "Pickle/Reader.h"

#include <map>

namespace ckpt {

/// A node is filled directly only while it is in the slot where it was made. Anything else
/// that has an effect is kept in a Sequence, so writing the graph replays the pickle's own order.
class PickleStack {
public:
  /// Popped values, which are valid until the next push.
  using Values = ArrayRef<Value *>;

  PickleStack(Graph &graph, StringRef pickle, CallRaiser raise)
      : graph(graph), raise(raise), fetches(pickle) {}

  /// Pushes a value that has just been made.
  [[gnu::always_inline]] void push(Value *value) {
    settleDiscarded();
    pushPlainly(discarded.empty() ? value : afterDiscarded(value));
  }
  /// Whether something was popped that the next value has to stand for too.
  bool hasDiscarded() const { return !discarded.empty(); }
  /// `push` for when nothing is.
  [[gnu::always_inline]] void pushPlainly(Value *value) {
    slots.push_back(value);
    fresh.push_back(true);
  }
  /// Pushes a call that may be raised, if it leaves the stack as it is now.
  void pushRaisable(Object *call) {
    raisable.push_back(slots.size());
    push(call);
  }
  void mark() {
    settleDiscarded();
    marks.push_back(std::exchange(floor, slots.size()));
  }
  Expected<Values> pop(size_t count) {
    TRY(need(count));
    settleDiscarded();
    if (!raisable.empty() && raisable.back() >= slots.size() - count)
      raiseFrom(slots.size() - count);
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

  /// The top value, if it is a name and nothing has been discarded since.
  Global *nameOnTop() const {
    return slots.size() > floor && discarded.empty() ? dyn_cast<Global>(slots.back()) : nullptr;
  }
  /// Puts a value that has just been made in the place of that name.
  void replaceTop(Value *value) {
    slots.back() = value;
    fresh.back() = true;
  }

  Error discard();
  Error discardToMark();
  Error duplicate();
  /// The value that STOP returns.
  Expected<Value *> finish();

  /// Does a put, if it is one that nothing will fetch.
  [[gnu::always_inline]] bool skipPut(uint64_t index) {
    if (fetches.includes(index) || slots.size() == floor)
      return false;
    ++memoSize;
    return true;
  }
  Error put(uint64_t index) { return skipPut(index) ? Error::success() : keep(index); }
  Error memoize() { return put(memoSize); }
  /// Does a get, if it is a plain one.
  [[gnu::always_inline]] bool tryGet(uint64_t index) {
    Value *value = index < denseMemo.size() ? denseMemo[index] : nullptr;
    if (!value || !discarded.empty())
      return false;
    noteFetched(value);
    slots.push_back(value);
    fresh.push_back(false);
    return true;
  }
  Error get(uint64_t index) { return tryGet(index) ? Error::success() : getSlowly(index); }

  /// Applies one batch to the top value; for SetItem, keys and values alternate.
  Error mutate(Fill fill, ArrayRef<Value *> values);

private:
  Error need(size_t count) const {
    return slots.size() - floor < count ? underflow() : Error::success();
  }
  static Error underflow();
  void shrink(size_t count) {
    slots.pop_back_n(count);
    fresh.pop_back_n(count);
  }
  Error keep(uint64_t index);
  Error getSlowly(uint64_t index);
  void noteFetched(Value *value) {
    if (isa<Node>(value))
      fetched[value] = graph.sharesNodes = true;
  }
  void pushFetched(Value *value);
  void raiseFrom(size_t slot);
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
  CallRaiser raise;
  Fetches fetches;
  SmallVector<Value *, 32> slots;
  /// The slots that may hold a call to raise, in order.
  SmallVector<size_t> raisable;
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
