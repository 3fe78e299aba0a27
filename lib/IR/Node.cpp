#include "IR/Node.h"

#include "IR/Subjects.h"

namespace ckpt {
namespace {

constexpr unsigned searchesBeforeIndex = 24;

bool isLink(Value *value) { return isa<Node, Global>(value); }

void addToIndex(RowShape::Index &index, Value *key, uint32_t position) {
  if (auto text = textOf(key))
    index.isExact &= text->size() < UINT32_MAX && index.texts.try_emplace(*text, position).second;
  else if (auto number = intOf(key))
    index.isExact &= index.integers.try_emplace(*number, position).second;
  else if (isa_and_present<Float, Bool>(key))
    index.isExact = false;
}

void dropFromIndex(RowShape &shape, Value *key) {
  if (auto text = textOf(key); text && shape.index)
    shape.index->texts.erase(*text);
  else if (auto number = intOf(key); number && shape.index)
    shape.index->integers.erase(*number);
}

/// Whether adding or removing it can change which objects and dicts a graph holds. An empty table
/// is neither, and no rule matches a bare call such as that of the THNN backend.
bool bearsOnSubjects(Value *value) {
  auto *node = dyn_cast<Node>(value);
  if (!node || isa<Tensor, Storage, Variable>(node))
    return false;
  if (isa<Object>(node) && !isOrderedDict(node))
    return !node->isEmpty() || node->operands.size() > 1;
  auto bears = [isTable = bool(Table::of(node))](Value *part) {
    return isa<Object, Dict, List, Tuple>(part) || (isTable && isTensorLike(part));
  };
  return llvm::any_of(node->operands, bears) ||
         (node->hasLinks() && llvm::any_of(node->values(), bears));
}

} // namespace

void Node::dissolveBlanks() {
  if (!isa<Dict>(this) || !hasSharedShape() || !hasLinks())
    return;
  for (Value *&value : MutableArrayRef(row->values(), row->size))
    if (isEmptyTableCall(value) && !value->isKept) {
      graph().recycle(*cast<Node>(std::exchange(value, &immediateTable)));
      ++graph().immediatesWithoutId;
      hasImmediates = true;
    }
}

Value *Node::makeImmediate(size_t position) const {
  Object *made = graph().makeImmediate();
  made->isAttached = graph().isWatched(this);
  return row->values()[position] = made;
}

void Node::makeImmediates() const {
  for (size_t at = 0; at < row->size; ++at)
    valueAt(at);
  hasImmediates = false;
}

bool Node::has(Fill fill) const {
  const RowShape &shape = rowShape();
  return shape.steps.empty()
             ? row->size > 0 && shape.fill == fill
             : llvm::any_of(shape.steps, [&](RowShape::Step step) { return step.fill == fill; });
}

bool Node::hasOnly(Fill fill) const {
  const RowShape &shape = rowShape();
  return shape.steps.empty()
             ? row->size == 0 || shape.fill == fill
             : llvm::all_of(shape.steps, [&](RowShape::Step step) { return step.fill == fill; });
}

SmallVector<Value *> Node::valuesBy(Fill fill) const {
  if (hasOnly(fill))
    return SmallVector<Value *>(values());
  SmallVector<Value *> found;
  for (auto [position, value] : llvm::enumerate(values()))
    if (row->shape->stepAt(position).fill == fill)
      found.push_back(value);
  return found;
}

SmallVector<Value *> Node::members() const {
  const RowShape &shape = rowShape();
  if (shape.steps.empty() && shape.fill < Fill::SetState)
    return SmallVector<Value *>(shape.fill == Fill::SetItem ? ArrayRef(shape.keys) : values());
  SmallVector<Value *> found;
  for (size_t at = 0; at < row->size; ++at)
    if (Mutation step = mutationAt(at); step.fill < Fill::SetState)
      found.push_back(step.key ? step.key : step.value);
  return found;
}

size_t Node::memberCount() const {
  // States and effects nearly always come last.
  size_t end = row->size;
  while (end > 0 && row->shape->stepAt(end - 1).fill >= Fill::SetState)
    --end;
  return row->shape->hasInnerState ? members().size() : end - row->shape->holes;
}

bool Node::isUsedUnfinished() const {
  return llvm::any_of(rowShape().steps, [](RowShape::Step step) { return step.barrier; });
}

SmallVector<Mutation> Node::mutations() const {
  SmallVector<Mutation> all;
  for (size_t at = 0; at < size(); ++at)
    all.push_back(mutationAt(at));
  return all;
}

const RowShape::Index *Node::exactIndex() const {
  RowShape &shape = *row->shape;
  if (row->size < RowShape::mostShared)
    return nullptr;
  if (!shape.index && ++shape.searches > searchesBeforeIndex) {
    shape.index = std::make_unique<RowShape::Index>();
    for (auto [position, key] : llvm::enumerate(shape.keys))
      if (row->values()[position])
        addToIndex(*shape.index, key, position);
  }
  return shape.index && shape.index->isExact ? shape.index.get() : nullptr;
}

// The searches run backwards, since a key that is set twice keeps its last value.
uint32_t Node::find(StringRef key) const {
  const RowShape &shape = *row->shape;
  uint16_t tag = String::tagOf(key);
  if (shape.isShared) {
    for (size_t at = shape.tags.size(); at-- > 0;)
      if (shape.tags[at] == tag && textOf(shape.keys[at]) == key)
        return at;
    return RowShape::absent;
  }
  if (!graph().shapes.mayHaveKey(key))
    return RowShape::absent;
  if (const RowShape::Index *index = exactIndex())
    return index->texts.lookup_or(key, RowShape::absent);
  for (size_t at = shape.keys.size(); at-- > 0;)
    if (Value *known = shape.keys[at];
        known && known->tag == tag && textOf(known) == key && row->values()[at])
      return at;
  return RowShape::absent;
}

uint32_t Node::find(Value *key) const {
  if (auto text = textOf(key))
    return find(*text);
  const RowShape &shape = *row->shape;
  if (const RowShape::Index *index = isa<Int>(key) && !shape.isShared ? exactIndex() : nullptr) {
    auto found = index->integers.find(cast<Int>(key)->value);
    return found == index->integers.end() ? RowShape::absent : found->second;
  }
  for (size_t at = shape.keys.size(); at-- > 0;)
    if (shape.keys[at] && row->values()[at] && equal(shape.keys[at], key))
      return at;
  return RowShape::absent;
}

void Node::noteValue(Value *value) {
  row->hasLinks |= isLink(value);
  hasStrings |= isa<String, BigInt>(value);
}

void Node::noteEdit(Value *value) {
  Graph &home = graph();
  if (!isa<Node>(value) || !home.isWatched(this))
    return;
  value->isAttached = true;
  if (auto *node = cast<Node>(value);
      node->isEmpty() && node->operands.size() == isa<Object>(node) && !isTensorLike(node))
    return;
  home.mayHaveOtherTensors = true;
  if (bearsOnSubjects(value))
    home.outdateIndexes();
  else if (auto &tables = home.tablesWithNewTensors;
           isTensorLike(value) && (tables.empty() || tables.back() != this))
    tables.push_back(this);
}

void Node::noteKey(Value *key, size_t position) {
  RowShape &shape = *row->shape;
  row->hasLinks |= isLink(key);
  graph().mayHaveOtherTensors |= isa<Node>(key);
  graph().shapes.noteKey(key);
  if (shape.index)
    addToIndex(*shape.index, key, position);
  if (shape.endings)
    Table::noteEnding(shape, key);
}

void Node::reserve(size_t count) {
  if (count > row->capacity)
    row = graph().growRow(*row, row->size == 0 ? count : std::max<size_t>(count, row->size * 2));
}

RowShape &Node::ownShape() {
  if (row->shape->isShared)
    row->shape = graph().shapes.ownCopy(*row->shape);
  return *row->shape;
}

void Node::insert(size_t position, const Mutation &mutation) {
  reserve(row->size + 1);
  Shapes &shapes = graph().shapes;
  if (row->size == 0)
    row->shape = shapes.run(mutation.fill);
  RowShape *shape = row->shape;
  bool isAlike = shape->steps.empty() && shape->fill == mutation.fill && !mutation.barrier;
  RowShape *next = !isAlike || !shape->isShared ? nullptr
                   : mutation.key               ? shapes.with(*shape, mutation.key)
                                                : shape;
  if (next) {
    row->shape = next;
  } else {
    shape = &ownShape();
    if (!isAlike) {
      shape->hasInnerState |= position > 0 && mutation.fill < Fill::SetState &&
                              shape->stepAt(position - 1).fill >= Fill::SetState;
      shape->steps.resize(row->size, {shape->fill});
      shape->steps.insert(shape->steps.begin() + position, {mutation.fill, mutation.barrier});
    }
    if (mutation.key || !shape->keys.empty()) {
      shape->keys.resize(row->size);
      shape->keys.insert(shape->keys.begin() + position, mutation.key);
    }
    if (mutation.key)
      noteKey(mutation.key, position);
  }
  Value **values = row->values();
  std::copy_backward(values + position, values + row->size, values + row->size + 1);
  ++row->size;
  values[position] = mutation.value;
  noteValue(mutation.value);
  noteEdit(mutation.value);
}

void Node::applyAll(Fill fill, ArrayRef<Value *> values, bool barrier) {
  size_t stride = fill == Fill::SetItem ? 2 : 1, count = values.size() / stride;
  if (count == 0)
    return;
  reserve(row->size + count);
  Shapes &shapes = graph().shapes;
  // The whole batch takes one shape, without those of its beginnings.
  RowShape *shape = nullptr;
  if (stride == 1 && (row->size == 0 || row->shape == shapes.run(fill))) {
    shape = shapes.run(fill);
  } else if (stride == 2 && row->size == 0 && count <= RowShape::mostShared) {
    std::array<Value *, RowShape::mostShared> keys; // NOLINT(*-member-init): only `count` are read.
    for (size_t i = 0; i < count; ++i)
      keys[i] = values[2 * i];
    shape = shapes.shared({keys.data(), count});
  }
  if (!shape || barrier || graph().isWatched(this)) {
    for (size_t i = 0; i < values.size(); i += stride)
      apply({fill, barrier && i == 0, stride == 2 ? values[i] : nullptr, values[i + stride - 1]});
    return;
  }
  row->shape = shape;
  bool links = false, strings = false;
  Value **next = row->values() + row->size;
  for (size_t i = stride - 1; i < values.size(); i += stride) {
    links |= isLink(*next++ = values[i]);
    strings |= isa<String, BigInt>(values[i]);
  }
  row->size += count;
  row->hasLinks |= links;
  hasStrings |= strings;
}

/// Whether this is a table of a module or another object, and `other` a plain one with its entries.
bool Node::isPartLike(Value *other) {
  const Graph &home = graph();
  return !home.isIndexStale && home.index->isPart.lookup(this) && isPlainTable(this) &&
         isPlainTable(other) && slots() == cast<Node>(other)->slots() &&
         (row->shape == cast<Node>(other)->row->shape ||
          rowShape().keys == cast<Node>(other)->rowShape().keys);
}

void Node::store(size_t position, Value *value) {
  Value *old = std::exchange(row->values()[position], value);
  noteValue(value);
  if (isa<Node>(old) && cast<Node>(old)->isPartLike(value)) {
    value->isAttached = true;
    return;
  }
  noteEdit(old);
  noteEdit(value);
}

void Node::setValueAt(size_t position, Value *value) {
  rowShape();
  store(position, value);
}

void Node::remove(size_t position) {
  RowShape *shape = row->shape;
  Value **values = row->values();
  noteEdit(values[position]);
  RowShape *next = !shape->isShared      ? nullptr
                   : shape->keys.empty() ? shape
                                         : graph().shapes.without(*shape, position);
  if (next) {
    row->shape = next;
    std::copy(values + position + 1, values + row->size--, values + position);
    return;
  }
  shape = &ownShape();
  dropFromIndex(*shape, shape->keyAt(position));
  values[position] = nullptr;
  ++shape->holes;
  // Only entries are left as holes, and the steps after them stay where `finalState` looks.
  if (!shape->keyAt(position) || 2 * shape->holes > row->size)
    closeHoles();
}

void Node::dropAt(size_t position) {
  rowShape();
  remove(position);
}

void Node::dropAll(Fill fill) {
  SmallVector<Mutation> all = mutations();
  clear();
  for (const Mutation &mutation : all)
    if (mutation.fill != fill)
      apply(mutation);
}

void Node::closeHoles() const {
  RowShape &shape = *row->shape;
  size_t kept = 0;
  for (size_t at = 0; at < row->size; ++at) {
    if (!row->values()[at])
      continue;
    if (!shape.keys.empty())
      shape.keys[kept] = shape.keys[at];
    if (!shape.steps.empty())
      shape.steps[kept] = shape.steps[at];
    row->values()[kept++] = row->values()[at];
  }
  row->size = kept;
  shape.keys.truncate(std::min(kept, shape.keys.size()));
  shape.steps.truncate(std::min(kept, shape.steps.size()));
  shape.holes = shape.searches = 0;
  shape.index.reset();
}

void Node::clear() {
  if (row->size == 0)
    return;
  for (Value *value : slots())
    noteEdit(value);
  row->size = 0;
  graph().shapes.release(*std::exchange(row->shape, graph().shapes.run(Fill::Append)));
}

void Node::renameAt(size_t position, Value *key) {
  if (row->shape->isShared) {
    SmallVector<Value *, RowShape::mostShared> keys(ArrayRef(row->shape->keys));
    keys[position] = key;
    if (RowShape *next = graph().shapes.shared(keys)) {
      row->shape = next;
      return;
    }
  }
  RowShape &shape = ownShape();
  dropFromIndex(shape, std::exchange(shape.keys[position], key));
  noteKey(key, position);
}

void Node::setOperand(size_t position, Value *value) {
  if (std::exchange(operands[position], value) != value && graph().isWatched(this))
    graph().outdateIndexes();
}

void Node::fillLike(const Node &model) {
  if (&model == this)
    return;
  clear();
  const RowShape &shape = model.rowShape();
  if (model.isEmpty())
    return;
  reserve(model.size());
  Shapes &shapes = graph().shapes;
  RowShape *shared = !shape.isShared           ? nullptr
                     : shape.graph == &graph() ? model.row->shape
                     : shape.keys.empty()      ? shapes.run(shape.fill)
                                               : shapes.shared(shape.keys);
  row->shape = shared ? shared : shapes.ownCopy(shape);
  row->size = model.row->size;
  row->hasLinks = model.row->hasLinks;
  hasStrings = model.hasStrings;
  llvm::copy(model.values(), row->values());
  for (Value *value : graph().isWatched(this) ? values() : ArrayRef<Value *>())
    noteEdit(value);
}

void Node::appendRowOf(const Node &other) {
  for (const Mutation &mutation : other.mutations())
    apply(mutation);
}

void Node::rewire(function_ref<Value *(Value *, Role, size_t)> change) {
  for (size_t at = 0; at < operands.size(); ++at)
    if (operands[at])
      setOperand(at, change(operands[at], Role::Operand, at));
  for (size_t at = 0; at < size(); ++at) {
    Mutation step = mutationAt(at);
    Value *key = step.key ? change(step.key, Role::Key, at) : nullptr;
    Value *value = change(step.value, step.fill == Fill::Add ? Role::Member : Role::Value, at);
    if (key != step.key)
      renameAt(at, key);
    if (value != step.value)
      store(at, value);
    if ((key != step.key || value != step.value) && graph().isWatched(this))
      graph().outdateIndexes();
  }
}

} // namespace ckpt
