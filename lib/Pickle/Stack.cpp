#include "Pickle/Stack.h"

#include "IR/Paths.h"
#include "Support/Errors.h"

namespace ckpt {
namespace {

bool accepts(Value *target, Fill fill) {
  switch (fill) {
  case Fill::Append:
    return isa<List, Object, PersistentId>(target);
  case Fill::SetItem:
    return isa<Dict, List, Object, PersistentId>(target);
  case Fill::Add:
    return isa<Set>(target);
  default:
    return isa<Node, Global>(target) && !isa<Tuple, List, Dict, Set>(target);
  }
}

} // namespace

Value *PickleStack::afterDiscarded(Value *value) {
  SmallVector<Value *> steps(llvm::reverse(discarded));
  discarded.clear();
  steps.push_back(value);
  return graph.node<Sequence>(steps);
}

void PickleStack::pushFetched(Value *value) {
  noteFetched(value);
  // Having built a tuple or a call twice over, CPython pops one and fetches the other.
  auto *call = discarded.empty() ? nullptr : dyn_cast<Object>(discarded.front());
  bool setsState =
      call && slots.size() > floor && llvm::is_contained(call->arguments(), slots.back());
  if (!discarded.empty() && !setsState && isa<Tuple, Object>(value)) {
    push(afterDiscarded(value));
    return;
  }
  push(value);
  fresh.back() = slots.back() != value;
}

void PickleStack::attachDiscarded() {
  Node &node = mutableTop();
  while (!discarded.empty())
    node.apply({.fill = Fill::Effect, .value = discarded.pop_back_val()});
}

Node &PickleStack::mutableTop() {
  if (!std::exchange(fresh.back(), true) || !isa<List, Dict, Set, Object, Sequence>(slots.back()))
    slots.back() = graph.node<Sequence>(slots.back());
  return *cast<Node>(slots.back());
}

Error PickleStack::underflow() { return fail("the stack is empty"); }

Expected<PickleStack::Values> PickleStack::popToMark() {
  if (marks.empty())
    return fail("there is no mark on the stack");
  Values values = TRY(pop(slots.size() - floor));
  floor = marks.pop_back_val();
  return values;
}

void PickleStack::drop(size_t count) {
  for (size_t slot = slots.size(); slot-- > slots.size() - count;)
    if (fresh[slot] && isa<Node>(slots[slot]))
      discarded.push_back(slots[slot]);
  shrink(count);
  while (!raisable.empty() && raisable.back() >= slots.size())
    raisable.pop_back();
}

void PickleStack::raiseFrom(size_t slot) {
  for (; !raisable.empty() && raisable.back() >= slot; raisable.pop_back()) {
    Value *&held = slots[raisable.back()];
    auto *call = dyn_cast<Object>(held);
    if (Value *raised = call && !call->isKept && call->isEmpty() ? raise(*call) : nullptr) {
      graph.recycle(*call);
      held = raised;
    }
  }
}

Error PickleStack::discard() {
  if (slots.size() == floor)
    return discardToMark();
  drop(1);
  return Error::success();
}

Error PickleStack::discardToMark() {
  if (marks.empty())
    return fail("there is no mark on the stack");
  drop(slots.size() - floor);
  floor = marks.pop_back_val();
  return Error::success();
}

Error PickleStack::duplicate() {
  Value *value = TRY(top());
  value->isKept = true;
  pushFetched(value);
  return Error::success();
}

Expected<Value *> PickleStack::finish() {
  Value *result = TRY(pop());
  drop(slots.size());
  return discarded.empty() ? result : afterDiscarded(result);
}

Error PickleStack::keep(uint64_t index) {
  Value *value = TRY(top());
  value->isKept = true;
  // An index far beyond the count so far must not size the vector.
  if (index >= denseMemo.size() && index <= 2 * memoSize + 16 && sparseMemo.empty())
    denseMemo.resize(index + 1);
  Value *&entry = index < denseMemo.size() ? denseMemo[index] : sparseMemo[index];
  memoSize += !entry;
  entry = value;
  return Error::success();
}

Error PickleStack::getSlowly(uint64_t index) {
  Value *value = index < denseMemo.size() ? denseMemo[index] : sparseMemo[index];
  if (!value)
    return fail("memo slot {0} was never set", index);
  pushFetched(value);
  return Error::success();
}

Error PickleStack::mutate(Fill fill, ArrayRef<Value *> values) {
  Value *target = TRY(top());
  if (fill == Fill::SetItem && values.size() % 2 != 0)
    return fail("a key has no value");
  if (values.empty())
    return Error::success();
  if (!accepts(target, fill))
    return fail("{0} cannot be changed in this way", describe(target));
  settleDiscarded();
  Node &node = mutableTop();
  // For a set or a list it also records that something may have seen the node unfinished.
  bool splitsRun =
      fill == Fill::Add || isa<List>(node) ||
      (fill != Fill::SetState && !node.isEmpty() && node.mutationAt(node.size() - 1).fill == fill);
  node.applyAll(fill, values, /*barrier=*/splitsRun && fetched.lookup(target));
  if (raise && node.size() * 2 == values.size())
    node.dissolveBlanks();
  return Error::success();
}

} // namespace ckpt
