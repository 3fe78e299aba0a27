#include "Pickle/Stack.h"

#include "IR/Paths.h"
#include "Support/Errors.h"

namespace ckpt {
namespace {

bool accepts(Value *target, Mutation::Op op) {
  switch (op) {
  case Mutation::Op::Append:
    return isa<List, Object, PersistentId>(target);
  case Mutation::Op::SetItem:
    return isa<Dict, List, Object, PersistentId>(target);
  case Mutation::Op::Add:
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
  if (isa<Node>(value))
    fetched[value] = true;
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
    node.mutations.push_back({.op = Mutation::Op::Effect, .value = discarded.pop_back_val()});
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
  pushFetched(TRY(top()));
  return Error::success();
}

Expected<Value *> PickleStack::finish() {
  Value *result = TRY(pop());
  drop(slots.size());
  return discarded.empty() ? result : afterDiscarded(result);
}

Error PickleStack::put(uint64_t index) {
  Value *value = TRY(top());
  // An index far beyond the count so far must not size the vector.
  while (index >= denseMemo.size() && index <= 2 * memoSize + 16 && sparseMemo.empty())
    denseMemo.push_back(nullptr);
  Value *&entry = index < denseMemo.size() ? denseMemo[index] : sparseMemo[index];
  memoSize += !entry;
  entry = value;
  return Error::success();
}

Error PickleStack::get(uint64_t index) {
  Value *value = index < denseMemo.size() ? denseMemo[index] : sparseMemo[index];
  if (!value)
    return fail("memo slot {0} was never set", index);
  pushFetched(value);
  return Error::success();
}

Error PickleStack::mutate(Mutation::Op op, ArrayRef<Value *> values) {
  Value *target = TRY(top());
  bool keyed = op == Mutation::Op::SetItem;
  if (keyed && values.size() % 2 != 0)
    return fail("a key has no value");
  if (values.empty())
    return Error::success();
  if (!accepts(target, op))
    return fail("{0} cannot be changed in this way", describe(target));
  settleDiscarded();
  Node &node = mutableTop();
  size_t first = node.mutations.size();
  node.mutations.reserve(first + values.size() / (1 + keyed));
  for (size_t i = 0; i < values.size(); i += 1 + keyed)
    node.mutations.push_back(
        {.op = op, .key = keyed ? values[i] : nullptr, .value = values[i + keyed]});
  // For a set or a list it also records that something may have seen the node unfinished.
  bool splitsRun = op == Mutation::Op::Add || isa<List>(node) ||
                   (op != Mutation::Op::SetState && first && node.mutations[first - 1].op == op);
  node.mutations[first].barrier = splitsRun && fetched[target];
  return Error::success();
}

} // namespace ckpt
