#include "Rules/Places.h"

#include "IR/Paths.h"
#include "Support/Errors.h"

namespace ckpt {
namespace {

constexpr size_t largeTable = 64;

/// The position that a Python index means, if it is in range.
std::optional<size_t> positionOf(Value *key, size_t size) {
  auto index = intOf(key);
  size_t position = index ? *index + (*index < 0 ? size : 0) : size;
  return position < size ? std::optional(position) : std::nullopt;
}

} // namespace

Mutation *Places::find(Table table, Value *key) {
  auto text = textOf(key);
  if (!table || !text || table.node()->mutations.size() < largeTable)
    return table.find(key);
  MutableArrayRef<Mutation> entries = table.node()->mutations;
  auto [known, isNew] = positions.try_emplace(table.node());
  for (size_t at = 0; isNew && at < entries.size(); ++at)
    if (auto name = textOf(entries[at].key))
      known->second[*name] = at;
  auto hint = known->second.find(*text);
  if (hint == known->second.end())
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
  bool namesTable = llvm::is_contained({"parameters", "buffers", "children"}, name->value);
  auto module = namesTable || !place.value ? ModuleView::of(owner) : std::nullopt;
  if (module && namesTable)
    return in(module->attributes, owner,
              graph.text(name->value == "children" ? "_modules" : "_" + name->value.str()), true);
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

void Places::remember(const Place &place, Table table) {
  auto text = textOf(place.key);
  if (!text)
    return;
  filledAtFirst.try_emplace({table.node(), *text}, place.value != nullptr);
  if (auto known = positions.find(table.node()); known != positions.end() && !place.value)
    known->second[*text] = table.node()->mutations.size();
}

bool Places::wasFilled(const Place &place) const {
  auto known = filledAtFirst.find({place.table.node(), textOf(place.key).value_or("")});
  return known == filledAtFirst.end() ? place.value != nullptr : known->second;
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
  if (Mutation *entry = place.value ? find(table, place.key) : nullptr)
    entry->value = value;
  else
    table.add(place.key, value);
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
  if (auto known = positions.find(to.table.node()); known != positions.end() && textOf(to.key))
    known->second[cast<String>(to.key)->value] = entry - to.table.node()->mutations.begin();
  return Error::success();
}

} // namespace ckpt
