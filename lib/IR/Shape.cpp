#include "IR/Shape.h"

#include "llvm/ADT/Hashing.h"

namespace ckpt {
namespace {

/// A file whose dicts all differ gains nothing from sharing, so it stops at so many keys.
constexpr size_t mostSharedKeys = 1 << 18;

bool isShareable(Value *key) {
  auto text = textOf(key);
  return text && text->size() <= RowShape::longestShared;
}

bool isSameKey(Value *a, Value *b) {
  return a == b || (a->kind == b->kind && cast<String>(a)->value == cast<String>(b)->value);
}

} // namespace

Shapes::Shapes(Graph &graph) : graph(graph) {
  for (Fill fill : {Fill::Append, Fill::SetItem, Fill::Add, Fill::SetState, Fill::Effect})
    all.push_back({.graph = &graph, .fill = fill, .isShared = true});
  recent[0] = run(Fill::SetItem);
}

RowShape *Shapes::shared(ArrayRef<Value *> keys) {
  if (keys.size() > RowShape::mostShared)
    return nullptr;
  RowShape *&last = recent[keys.size()];
  if (last && ArrayRef(last->keys) == keys)
    return last;
  if (!llvm::all_of(keys, isShareable))
    return nullptr;
  llvm::hash_code hash = 0;
  for (Value *key : keys)
    hash = llvm::hash_combine(hash, key->kind, cast<String>(key)->value);
  // The map keeps its two largest keys for itself.
  uint64_t code = static_cast<uint64_t>(hash) >> 1;
  if (RowShape *known = byHash.lookup(code))
    return llvm::equal(known->keys, keys, isSameKey) ? last = known : nullptr;
  if ((sharedKeys += keys.size()) > mostSharedKeys)
    return nullptr;

  RowShape &shape = all.emplace_back(&graph, Fill::SetItem, true);
  shape.keys.assign(keys.begin(), keys.end());
  for (auto [position, key] : llvm::enumerate(keys)) {
    tags.set(key->tag);
    shape.tags.push_back(key->tag);
    for (auto [name, place] : llvm::zip(moduleTableNames, shape.moduleTables))
      if (textOf(key) == name)
        place = position;
  }
  if (llvm::is_contained(shape.moduleTables, RowShape::absent))
    for (Value *key : keys)
      entryTags.set(key->tag);
  return last = byHash[code] = &shape;
}

RowShape *Shapes::with(RowShape &shape, Value *key) {
  if (shape.extended && isSameKey(shape.extended->keys.back(), key))
    return shape.extended;
  SmallVector<Value *, RowShape::mostShared + 1> keys(ArrayRef(shape.keys));
  keys.push_back(key);
  return shape.extended = shared(keys);
}

RowShape *Shapes::without(RowShape &shape, size_t position) {
  if (shape.without.empty())
    shape.without.resize(shape.keys.size());
  RowShape *&next = shape.without[position];
  if (!next) {
    SmallVector<Value *, RowShape::mostShared> keys(ArrayRef(shape.keys));
    keys.erase(keys.begin() + position);
    next = shared(keys);
  }
  return next;
}

RowShape *Shapes::ownCopy(const RowShape &shape) {
  if (released.empty())
    released.push_back(&all.emplace_back());
  RowShape &copy =
      *released.back() = {&graph, shape.fill, false, shape.keys, shape.steps, shape.hasInnerState};
  released.pop_back();
  if (shape.graph != &graph)
    for (Value *key : shape.keys)
      if (key)
        noteKey(key);
  return &copy;
}

bool Shapes::mayHaveExactKey(StringRef key) const {
  auto hasIt = [&](const auto &entry) {
    return llvm::any_of(entry.second->keys, [&](Value *known) { return textOf(known) == key; });
  };
  return mayHaveKey(key) && (ownTags[String::tagOf(key)] || llvm::any_of(byHash, hasIt));
}

void Shapes::release(RowShape &shape) {
  if (!shape.isShared)
    released.push_back(&shape);
}

} // namespace ckpt
