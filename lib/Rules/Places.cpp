#include "Rules/Places.h"

#include "IR/Paths.h"
#include "Support/Errors.h"

namespace ckpt {
namespace {

constexpr size_t largeTable = 64;
constexpr unsigned searchesBeforeIndex = 24;

/// The attribute that holds what rules call a module's `parameters`, `buffers` or `children`.
StringRef tableNamed(StringRef name) {
  return name == "parameters" ? "_parameters"
         : name == "buffers"  ? "_buffers"
         : name == "children" ? "_modules"
                              : "";
}

/// The position that a Python index means, if it is in range.
std::optional<size_t> positionOf(Value *key, size_t size) {
  auto index = intOf(key);
  size_t position = index ? *index + (*index < 0 ? size : 0) : size;
  return position < size ? std::optional(position) : std::nullopt;
}

} // namespace

Mutation *Places::find(Table table, Value *key) {
  auto text = textOf(key);
  if (!table || !text)
    return table.find(key);
  MutableArrayRef<Mutation> entries = table.node()->mutations;
  if (entries.size() < largeTable)
    return table.find(*text);
  auto &[searches, positions] = indexes[table.node()];
  if (searches++ < searchesBeforeIndex)
    return table.find(*text);
  if (positions.empty())
    for (auto [at, entry] : llvm::enumerate(entries))
      if (auto name = textOf(entry.key))
        positions[*name] = at;
  auto hint = positions.find(*text);
  if (hint == positions.end())
    return nullptr;
  for (size_t at = std::min(hint->second + 1, entries.size()); at-- > 0;)
    if (textOf(entries[at].key) == text)
      return &entries[hint->second = at];
  return nullptr;
}

Place Places::in(Table table, Value *owner, Value *key, bool isAttribute) {
  Mutation *entry = find(table, key);
  return {owner, key, entry ? resultOf(entry->value) : nullptr, table, isAttribute};
}

Place Places::attribute(Value *owner, String *name) {
  Table items = Table::of(owner);
  if (auto *variable = dyn_cast<Variable>(owner); variable && name->value == "requires_grad")
    return {owner, name, graph.boolean(variable->requiresGrad)};
  Place place = in(items ? items : Table::attributesOf(owner), owner, name, !items);
  if (items && !place.value && isa<Object>(owner)) {
    // An ordered dict can have attributes beside its items, as `_metadata` is.
    Place own = in(Table::attributesOf(owner), owner, name, true);
    return own.value || name->value.starts_with("_") ? own : place;
  }
  StringRef tableName = tableNamed(name->value);
  if (tableName.empty() && place.value)
    return place;
  auto module = ModuleView::of(owner);
  if (module && !tableName.empty())
    return in(module->attributes, owner, graph.text(tableName), true);
  if (module)
    for (Table table : module->tables())
      if (Place inner = in(table, owner, name, false); inner.value)
        return inner;
  return place;
}

Place Places::index(Value *owner, Value *key) {
  if (auto *tuple = dyn_cast<Tuple>(owner)) {
    auto position = positionOf(key, tuple->operands.size());
    return {owner, key, position ? tuple->operands[*position] : nullptr};
  }
  if (auto *list = dyn_cast<List>(owner)) {
    auto position = positionOf(key, list->mutations.size());
    return {owner, key, position ? list->mutations[*position].value : nullptr};
  }
  Table items = Table::of(owner);
  return in(items ? items : Table::attributesOf(owner), owner, key, !items);
}

bool Places::mayHaveAttribute(StringRef name) {
  return name == "requires_grad" || !tableNamed(name).empty() || keys.mayContain(name);
}

/// Says that `key` is about to be at `position`, or before it.
void Places::noteKey(Table table, Value *key, size_t position) {
  auto text = textOf(key);
  if (!text)
    return;
  keys.add(*text);
  if (auto index = indexes.find(table.node());
      index != indexes.end() && !index->second.positions.empty())
    index->second.positions[*text] = position;
}

void Places::remember(const Place &place, Table table) {
  auto text = textOf(place.key);
  if (!text)
    return;
  History *&history = historyByString[place.key];
  if (!history) {
    History *&ofText = historyByKey[*text];
    history = ofText ? ofText : ofText = &histories.emplace_back();
  }
  history->edits.emplace_back(table.node(), place.value != nullptr);
}

bool Places::wasFilled(const Place &place) {
  History *history = historyByKey.lookup(textOf(place.key).value_or(""));
  if (!history)
    return place.value != nullptr;
  for (auto edit : history->edits)
    history->filledAtFirst.try_emplace(edit.getPointer(), edit.getInt());
  history->edits.clear();
  return history->filledAtFirst.lookup_or(place.table.node(), place.value != nullptr);
}

Error Places::set(const Place &place, Value *value) {
  if (auto *list = dyn_cast<List>(place.owner); list && place.value) {
    list->mutations[positionOf(place.key, list->mutations.size()).value_or(0)].value = value;
    return Error::success();
  }
  Table table = place.table;
  if (auto *object = dyn_cast<Object>(place.owner);
      !table && object && llvm::none_of(object->mutations, [](Mutation &m) {
        return m.op == Mutation::Op::SetState;
      })) {
    table = Table::of(graph.node<Dict>());
    object->setState(table.node());
  }
  if (!table)
    return fail("{0} cannot be set in {1}", describe(place.key), describe(place.owner));
  remember(place, table);
  if (Mutation *entry = place.value ? find(table, place.key) : nullptr) {
    entry->value = value;
  } else {
    noteKey(table, place.key, table.node()->mutations.size());
    table.add(place.key, value);
  }
  return Error::success();
}

Error Places::erase(const Place &place) {
  if (auto *list = dyn_cast<List>(place.owner)) {
    list->mutations.erase(
        &list->mutations[positionOf(place.key, list->mutations.size()).value_or(0)]);
    return Error::success();
  }
  if (!place.table)
    return fail("{0} cannot be dropped from {1}", describe(place.key), describe(place.owner));
  remember(place, place.table);
  while (Mutation *entry = find(place.table, place.key))
    place.table.node()->mutations.erase(entry);
  return Error::success();
}

Error Places::move(const Place &from, const Place &to) {
  if (!from.table || from.table.node() != to.table.node()) {
    TRY(set(to, from.value));
    return erase(from);
  }
  remember(from, from.table);
  remember(to, to.table);
  Mutation *entry = find(from.table, from.key);
  entry->key = to.key;
  noteKey(to.table, to.key, entry - to.table.node()->mutations.begin());
  return Error::success();
}

} // namespace ckpt
