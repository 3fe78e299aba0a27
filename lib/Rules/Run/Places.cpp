#include "Rules/Run/Places.h"

#include "IR/Paths.h"
#include "Support/Errors.h"

namespace ckpt {
namespace {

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

Place in(Table table, Value *owner, Value *key, bool isAttribute) {
  Value *value = table.get(key);
  return {owner, key, value ? resultOf(value) : nullptr, table, isAttribute};
}

} // namespace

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
    auto position = positionOf(key, list->size());
    return {owner, key, position ? list->values()[*position] : nullptr};
  }
  Table items = Table::of(owner);
  return in(items ? items : Table::attributesOf(owner), owner, key, !items);
}

bool Places::mayHaveAttribute(StringRef name) {
  return name == "requires_grad" || !tableNamed(name).empty() || graph.shapes.mayHaveExactKey(name);
}

void Places::remember(Value *key, Table table, bool isFilled) {
  auto text = textOf(key);
  if (!text)
    return;
  History *&history = historyByString[key];
  if (!history) {
    History *&ofText = historyByKey[*text];
    history = ofText ? ofText : ofText = &histories.emplace_back();
  }
  history->edits.emplace_back(table.node(), isFilled);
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
    list->setValueAt(positionOf(place.key, list->size()).value_or(0), value);
    return Error::success();
  }
  Table table = place.table;
  if (auto *object = dyn_cast<Object>(place.owner);
      !table && object && !object->has(Fill::SetState)) {
    table = Table::of(graph.node<Dict>());
    object->setState(table.node());
  }
  if (!table)
    return fail("{0} cannot be set in {1}", describe(place.key), describe(place.owner));
  remember(place.key, table, place.value != nullptr);
  if (place.value)
    table.set(place.key, value);
  else
    table.add(place.key, value);
  return Error::success();
}

Error Places::erase(const Place &place) {
  if (auto *list = dyn_cast<List>(place.owner)) {
    list->dropAt(positionOf(place.key, list->size()).value_or(0));
    return Error::success();
  }
  if (!place.table)
    return fail("{0} cannot be dropped from {1}", describe(place.key), describe(place.owner));
  remember(place.key, place.table, place.value != nullptr);
  place.table.erase(place.key);
  return Error::success();
}

Error Places::move(const Place &from, const Place &to) {
  if (!from.table || from.table.node() != to.table.node()) {
    TRY(set(to, from.value));
    return erase(from);
  }
  remember(from.key, from.table, from.value != nullptr);
  remember(to.key, to.table, to.value != nullptr);
  from.table.rename(from.key, to.key);
  return Error::success();
}

} // namespace ckpt
