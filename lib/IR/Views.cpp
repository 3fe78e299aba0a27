#include "IR/Views.h"

#include "llvm/ADT/DenseSet.h"

namespace ckpt {
namespace {

[[gnu::always_inline]] inline bool hasKey(const Mutation &entry, StringRef key, uint16_t tag) {
  return entry.key && entry.key->tag == tag && textOf(entry.key) == key;
}

std::optional<long double> numberOf(Value *value) {
  if (auto *boolean = dyn_cast<Bool>(value))
    return boolean->value;
  if (auto *real = dyn_cast<Float>(value))
    return real->value;
  return intOf(value);
}

/// Compares containers pair by pair. A pair met again counts as equal, which ends cycles.
class Comparison {
public:
  bool run(Value *left, Value *right) {
    bool same = shallow(left, right);
    while (same && !pending.empty()) {
      auto [a, b] = pending.pop_back_val();
      same = shallow(a, b);
    }
    return same;
  }

private:
  bool shallow(Value *left, Value *right) {
    if (left == right)
      return true;
    if (auto number = numberOf(left))
      return number == numberOf(right);
    if (isa<String>(left) && isa<String>(right))
      return (left->kind == Kind::Bytes) == (right->kind == Kind::Bytes) &&
             cast<String>(left)->value == cast<String>(right)->value;
    if (isa<BigInt>(left) && isa<BigInt>(right))
      return cast<BigInt>(left)->value == cast<BigInt>(right)->value;
    if (isPlainDict(left) && isPlainDict(right))
      return queue(*cast<Node>(left), *cast<Node>(right), /*withOperands=*/false);
    return left->kind == right->kind && isa<Tuple, List, Set>(left) &&
           queue(*cast<Node>(left), *cast<Node>(right), /*withOperands=*/true);
  }

  static bool isPlainDict(Value *value) {
    return isa<Dict>(value) || asCallOf(value, "collections", "OrderedDict");
  }

  bool queue(Node &left, Node &right, bool withOperands) {
    if (left.mutations.size() != right.mutations.size() ||
        (withOperands && left.operands.size() != right.operands.size()))
      return false;
    if ((left.mutations.empty() && !withOperands) || !seen.insert({&left, &right}).second)
      return true;
    for (size_t i = 0; withOperands && i < left.operands.size(); ++i)
      pending.emplace_back(left.operands[i], right.operands[i]);
    for (auto [a, b] : llvm::zip(left.mutations, right.mutations)) {
      if (a.op != b.op)
        return false;
      if (a.key)
        pending.emplace_back(a.key, b.key);
      pending.emplace_back(a.value, b.value);
    }
    return true;
  }

  SmallVector<std::pair<Value *, Value *>> pending;
  llvm::SmallDenseSet<std::pair<Node *, Node *>> seen;
};

} // namespace

Table Table::attributesOf(Value *value) {
  auto *object = dyn_cast_if_present<Object>(value);
  if (!object)
    return {};
  for (Mutation &mutation : llvm::reverse(object->mutations)) {
    if (mutation.op == Mutation::Op::Effect)
      continue;
    if (mutation.op != Mutation::Op::SetState)
      break;
    // A class with `__slots__` has a pair for its state, the dict first.
    auto *pair = dyn_cast<Tuple>(mutation.value);
    return of(pair && pair->operands.size() == 2 ? pair->operands[0] : mutation.value);
  }
  return {};
}

// Both searches run backwards, since a key that is set twice keeps its last value.
Mutation *Table::find(StringRef key) const {
  uint16_t tag = String::tagOf(key);
  for (Mutation &entry : llvm::reverse(mutations()))
    if (hasKey(entry, key, tag))
      return &entry;
  return nullptr;
}

Mutation *Table::find(Value *key) const {
  if (auto text = textOf(key))
    return find(*text);
  for (Mutation &entry : llvm::reverse(mutations()))
    if (entry.key && equal(entry.key, key))
      return &entry;
  return nullptr;
}

void Table::add(Value *key, Value *value) const {
  // Items go before the state, where a pickler puts them.
  Mutation *end = owner->mutations.end();
  while (end != owner->mutations.begin() && !end[-1].key)
    --end;
  owner->mutations.insert(end, {.op = Mutation::Op::SetItem, .key = key, .value = value});
}

void Table::assign(ArrayRef<std::pair<Value *, Value *>> replacements) const {
  llvm::erase_if(owner->mutations,
                 [](const Mutation &mutation) { return mutation.key != nullptr; });
  for (auto [key, value] : replacements)
    add(key, value);
}

std::optional<ModuleView> ModuleView::of(Value *value) {
  Table attributes = Table::attributesOf(value);
  Value *parameters = nullptr, *buffers = nullptr, *children = nullptr;
  if (!attributes)
    return std::nullopt;
  for (Mutation &entry : attributes.node()->mutations) {
    if (hasKey(entry, "_parameters", String::tagOf("_parameters")))
      parameters = entry.value;
    else if (hasKey(entry, "_buffers", String::tagOf("_buffers")))
      buffers = entry.value;
    else if (hasKey(entry, "_modules", String::tagOf("_modules")))
      children = entry.value;
  }
  if (!Table::of(parameters) || !Table::of(children))
    return std::nullopt;
  return ModuleView{cast<Object>(value), attributes, Table::of(parameters), Table::of(buffers),
                    Table::of(children)};
}

std::optional<StateDictView> StateDictView::of(Value *value) {
  Table entries = Table::of(value);
  Table metadata = entries ? Table::of(Table::attributesOf(value).get("_metadata")) : Table();
  bool holdsTensor = false;
  for (Mutation &entry : entries.entries()) {
    if (!textOf(entry.key))
      return std::nullopt;
    holdsTensor = holdsTensor || isTensorLike(entry.value);
  }
  if (!holdsTensor && !metadata)
    return std::nullopt;
  return StateDictView{entries, metadata};
}

std::optional<OptimizerView> OptimizerView::of(Value *value) {
  Table fields =
      isa<Object>(value) && !Table::of(value) ? Table::attributesOf(value) : Table::of(value);
  Value *listed = fields.get("param_groups");
  if (!listed)
    return std::nullopt;
  auto groups = elementsOf(listed);
  OptimizerView view{groups ? Table::of(fields.get("state")) : Table(), {}};
  if (!groups || !view.state)
    return std::nullopt;
  for (Value *group : *groups)
    if (!view.groups.emplace_back(Table::of(group)).get("params"))
      return std::nullopt;
  return view;
}

std::optional<SmallVector<Value *>> elementsOf(Value *value) {
  if (auto *tuple = dyn_cast_if_present<Tuple>(value))
    return SmallVector<Value *>(tuple->operands);
  auto *list = dyn_cast_if_present<List>(value);
  if (!list)
    return std::nullopt;
  SmallVector<Value *> elements;
  for (Mutation &mutation : list->mutations) {
    if (mutation.op != Mutation::Op::Append)
      return std::nullopt;
    elements.push_back(mutation.value);
  }
  return elements;
}

std::optional<SmallVector<int64_t>> integersOf(Value *value) {
  if (Object *size = asCallOf(value, "torch", "Size"); size && size->arguments().size() == 1)
    value = size->arguments()[0];
  if (!isa_and_present<Tuple, List>(value))
    return std::nullopt;
  std::optional<SmallVector<int64_t>> integers(std::in_place);
  auto take = [&](Value *element) {
    if (isa<Int>(element))
      integers->push_back(cast<Int>(element)->value);
    return isa<Int>(element);
  };
  auto takeAppended = [&](Mutation &step) {
    return step.op == Mutation::Op::Append && take(step.value);
  };
  if (!(isa<Tuple>(value) ? llvm::all_of(cast<Tuple>(value)->operands, take)
                          : llvm::all_of(cast<List>(value)->mutations, takeAppended)))
    integers.reset();
  return integers;
}

bool isTensorLike(Value *value) {
  Global *rebuilder = classOf(value);
  return isa<Tensor, Variable>(value) ||
         (rebuilder && rebuilder->isUnder("torch") && rebuilder->name.starts_with("_rebuild_"));
}

ArrayRef<Value *> stateOf(Object &object) {
  if (object.mutations.size() != 1 || object.mutations[0].op != Mutation::Op::SetState)
    return {};
  auto *state = dyn_cast<Tuple>(object.mutations[0].value);
  return state ? state->operands : ArrayRef<Value *>();
}

bool equal(Value *left, Value *right) { return left == right || Comparison().run(left, right); }

} // namespace ckpt
