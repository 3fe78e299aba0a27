#include "IR/Views.h"

#include "llvm/ADT/DenseSet.h"
#include "llvm/ADT/StringExtras.h"

namespace ckpt {
namespace {

/// Nothing for a number, since a table can have any amount of those.
std::optional<size_t> hashOfEnding(StringRef key) {
  StringRef name = key.substr(key.rfind('.') + 1);
  return llvm::all_of(name, llvm::isDigit) ? std::nullopt
                                           : std::optional(HashedText::hashOf(name) % 4096);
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

  bool queue(Node &left, Node &right, bool withOperands) {
    if (left.size() != right.size() ||
        (withOperands && left.operands.size() != right.operands.size()))
      return false;
    if ((left.isEmpty() && !withOperands) || !seen.insert({&left, &right}).second)
      return true;
    for (size_t i = 0; withOperands && i < left.operands.size(); ++i)
      pending.emplace_back(left.operands[i], right.operands[i]);
    for (size_t i = 0; i < left.size(); ++i) {
      Mutation a = left.mutationAt(i), b = right.mutationAt(i);
      if (a.fill != b.fill)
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

void Table::noteEnding(RowShape &shape, Value *key) {
  if (auto hash = textOf(key) ? hashOfEnding(*textOf(key)) : std::nullopt)
    shape.endings->set(*hash);
}

bool Table::mayHaveEnding(StringRef name) const {
  auto hash = hashOfEnding(name);
  if (!owner || owner->row->shape->isShared || !hash || owner->size() < RowShape::mostShared)
    return owner;
  RowShape &shape = *owner->row->shape;
  if (!shape.endings) {
    shape.endings = std::make_unique<std::bitset<4096>>();
    for (Value *key : shape.keys)
      noteEnding(shape, key);
  }
  return shape.endings->test(*hash);
}

void Table::add(Value *key, Value *value) const {
  // Items go before the state, where a pickler puts them.
  size_t end = owner->row->shape->keys.size();
  while (end > 0 && !owner->row->shape->keys[end - 1])
    --end;
  owner->insert(end, {Fill::SetItem, false, key, value});
}

void Table::set(Value *key, Value *value) const {
  if (uint32_t position = owner->find(key); position != RowShape::absent)
    owner->store(position, value);
  else
    add(key, value);
}

void Table::erase(Value *key) const {
  for (uint32_t position = 0; (position = owner->find(key)) != RowShape::absent;)
    owner->remove(position);
}

void Table::rename(Value *key, Value *newKey) const { owner->renameAt(owner->find(key), newKey); }

void Table::assign(ArrayRef<std::pair<Value *, Value *>> replacements) const {
  SmallVector<Mutation> rest =
      owner->hasOnly(Fill::SetItem) ? SmallVector<Mutation>() : owner->mutations();
  owner->clear();
  SmallVector<Value *> items;
  for (auto [key, value] : replacements)
    items.append({key, value});
  owner->applyAll(Fill::SetItem, items);
  for (const Mutation &step : rest)
    if (!step.key)
      owner->apply(step);
}

std::optional<ModuleView> ModuleView::of(Value *value) {
  Table attributes = Table::attributesOf(value);
  if (!attributes)
    return std::nullopt;
  const Node &node = *attributes.node();
  auto table = [&, isShared = node.hasSharedShape()](size_t which) {
    if (!isShared)
      return Table::of(attributes.get(moduleTableNames[which]));
    uint32_t position = node.rowShape().moduleTables[which];
    return Table::of(position == RowShape::absent ? nullptr : node.valueAt(position));
  };
  Table parameters = table(0), children = parameters ? table(2) : Table();
  if (!children)
    return std::nullopt;
  return ModuleView{cast<Object>(value), attributes, parameters, table(1), children};
}

std::optional<CompositeView> CompositeView::of(Value *value) {
  if (!classOf(value) || !isTensorLike(value))
    return std::nullopt;
  auto *call = cast<Object>(value);
  MutableArrayRef<Value *> given = call->arguments();
  if (call->global()->name.starts_with("_rebuild_from_type") && given.size() == 4 &&
      isa<Tuple>(given[2]))
    return CompositeView{call, given[0], cast<Tuple>(given[2])->operands, given[1], given[3]};
  return CompositeView{call, call->operands[0], given};
}

std::optional<SparseView> SparseView::of(const CompositeView &composite) {
  auto *function = dyn_cast<Global>(composite.function);
  if (!function || composite.arguments.size() != 2 ||
      (!function->is("torch._utils", "_rebuild_sparse_tensor") &&
       !function->is("torch._utils", "_rebuild_sparse_csr_tensor")))
    return std::nullopt;
  // A layout is a call of `_get_layout` on its name.
  auto *layout = dyn_cast<Object>(composite.arguments[0]);
  bool isNamed = layout && layout->arguments().size() == 1;
  return SparseView{isNamed ? textOf(layout->arguments()[0]).value_or("") : "",
                    composite.arguments[1]};
}

std::optional<StateDictView> StateDictView::of(Value *value) {
  Table entries = Table::of(value);
  Table metadata = entries ? Table::of(Table::attributesOf(value).get("_metadata")) : Table();
  bool holdsTensor = false;
  for (Entry entry : entries.entries()) {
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
  if (!list || !list->hasOnly(Fill::Append))
    return std::nullopt;
  return SmallVector<Value *>(list->values());
}

std::optional<SmallVector<int64_t>> integersOf(Value *value) {
  if (Object *size = asCallOf(value, "torch", "Size"); size && size->arguments().size() == 1)
    value = size->arguments()[0];
  if (!isa_and_present<Tuple, List>(value) || !cast<Node>(value)->hasOnly(Fill::Append))
    return std::nullopt;
  std::optional<SmallVector<int64_t>> integers(std::in_place);
  for (Value *element : isa<Tuple>(value) ? ArrayRef<Value *>(cast<Tuple>(value)->operands)
                                          : cast<List>(value)->values()) {
    if (!isa<Int>(element))
      return std::nullopt;
    integers->push_back(cast<Int>(element)->value);
  }
  return integers;
}

ArrayRef<Value *> stateOf(Object &object) {
  auto *state = dyn_cast_if_present<Tuple>(object.size() == 1 ? object.finalState() : nullptr);
  return state ? state->operands : ArrayRef<Value *>();
}

bool equal(Value *left, Value *right) {
  return left == right ||
         (isPlainDict(left) && cast<Node>(left)->isEmpty() && isPlainDict(right) &&
          cast<Node>(right)->isEmpty()) ||
         Comparison().run(left, right);
}

} // namespace ckpt
