// The unpickler's stack and memo, which turn a pickle's effects into nodes and their rows.
#pragma once

#include "IR/Views.h"
#include "IR/Walk.h"
#include "Pickle/Fetches.h"
#include "Pickle/Reader.h"

#include <map>

namespace ckpt {

/// A node is filled directly only while it is in the stack slot where it was created. Every other
/// effect is recorded in a Sequence, so that writing the graph replays the pickle's own order.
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
  /// Whether there are discarded values that the next pushed value must carry in a Sequence.
  bool hasDiscarded() const { return !discarded.empty(); }
  /// A faster `push`, for when hasDiscarded() is false.
  [[gnu::always_inline]] void pushPlainly(Value *value) {
    slots.push_back(value);
    fresh.push_back(true);
  }
  /// Pushes a call that is offered to the CallRaiser when it is popped, unless it has been filled
  /// or shared by then.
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

  /// The top value if it is a Global and no discarded value is pending, and otherwise null.
  Global *nameOnTop() const {
    return slots.size() > floor && discarded.empty() ? dyn_cast<Global>(slots.back()) : nullptr;
  }
  /// Replaces the Global from nameOnTop() with a value that has just been made.
  void replaceTop(Value *value) {
    slots.back() = value;
    fresh.back() = true;
  }

  Error discard();
  Error discardToMark();
  Error duplicate();
  /// The value that STOP returns.
  Expected<Value *> finish();

  /// The fast path of `put`, for a slot that is never fetched. Returns false if it does not apply.
  [[gnu::always_inline]] bool skipPut(uint64_t index) {
    if (fetches.includes(index) || slots.size() == floor)
      return false;
    ++memoSize;
    return true;
  }
  Error put(uint64_t index) { return skipPut(index) ? Error::success() : keep(index); }
  Error memoize() { return put(memoSize); }
  /// The fast path of `get`. Returns false if it does not apply.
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

  /// Fills the top value with the `values` of one opcode. For SetItem, keys and values alternate.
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
  /// Attaches the discarded values to the top value as Fill::Effect steps, if there is a top value.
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
  /// Values that POP or POP_MARK has discarded, and that the graph does not record yet. The oldest
  /// is last.
  SmallVector<Value *> discarded;
  SideTable<bool> fetched;

  SmallVector<Value *, 0> denseMemo;
  std::map<uint64_t, Value *> sparseMemo;
  uint64_t memoSize = 0;
};

} // namespace ckpt
