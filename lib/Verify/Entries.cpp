#include "Verify/Entries.h"

#include "IR/Views.h"

#include "llvm/ADT/DenseMap.h"

namespace ckpt {
namespace {

bool isBookkeeping(const Entry &entry) {
  StringRef name = textOf(entry.key).value_or("");
  if (llvm::is_contained({"_parameters", "_buffers", "_modules", "_backend"}, name))
    return true;
  bool empty = isa<None>(entry.value) || ((isa<Set>(entry.value) || Table::of(entry.value)) &&
                                          cast<Node>(entry.value)->isEmpty());
  return empty && name.starts_with("_") && (name.contains("_hook") || name.ends_with("_set"));
}

/// Equal for equal text and for equal integers. Other keys have none.
std::optional<std::pair<StringRef, int64_t>> indexOf(Value *key) {
  if (auto text = textOf(key))
    return std::pair(*text, -1);
  if (auto integer = intOf(key))
    return std::pair(StringRef("\xff"), *integer);
  return std::nullopt;
}

} // namespace

Entries entriesOf(Value *table) {
  Entries entries;
  for (Table view = Table::of(table); Entry entry : view.entries())
    entries.push_back({entry.key, entry.value});
  return entries;
}

Holdings::Holdings(Node &node) {
  Node *dictionary = Table::attributesOf(&node).node();
  auto module = ModuleView::of(&node);
  if (module)
    for (Table table : module->tables())
      for (Entry entry : table.entries())
        if (!isa<None>(entry.value))
          attributes.push_back({entry.key, entry.value});
  for (const Entry &entry : entriesOf(dictionary))
    if (!module || !isBookkeeping(entry))
      attributes.push_back(entry);

  llvm::append_range(items, Table::itemsOf(node).entries());
  for (Value *member : node.valuesBy(Fill::Add))
    items.push_back({member, member});
  appended = node.valuesBy(Fill::Append);
  for (Fill fill : {Fill::SetState, Fill::Effect})
    for (Value *state : node.valuesBy(fill))
      if (auto *pair = dyn_cast<Tuple>(state);
          pair && pair->operands.size() == 2 && pair->operands[0] == dictionary)
        states.push_back(pair->operands[1]);
      else if (state != dictionary)
        states.push_back(state);
}

bool sameOrder(Value *a, Value *b) {
  auto agree = [](Table left, Table right, bool (*counts)(Entry)) {
    Entries ordered;
    for (Entry entry : left.entries())
      if (counts(entry))
        ordered.push_back({entry.key, entry.value});
    bool same = true;
    const Entry *last = nullptr;
    SideTable<Value *> unpaired;
    if (ordered.size() > 1)
      matchEntries(ordered, entriesOf(right.node()), unpaired,
                   [&](const Entry *mine, const Entry *theirs) {
                     if (mine && theirs)
                       same &= std::exchange(last, theirs) < theirs;
                   });
    return same;
  };
  auto left = ModuleView::of(a), right = ModuleView::of(b);
  if (!left || !right)
    return agree(Table::of(a), Table::of(b),
                 [](Entry entry) { return ModuleView::of(entry.value).has_value(); });
  auto isSet = [](Entry entry) { return !isa<None>(entry.value); };
  return agree(left->parameters, right->parameters, isSet) &&
         agree(left->children, right->children, isSet);
}

void matchEntries(const Entries &a, const Entries &b, SideTable<Value *> &partners,
                  function_ref<void(const Entry *, const Entry *)> visit) {
  // A key that is set twice keeps its last value.
  llvm::SmallDenseMap<std::pair<StringRef, int64_t>, std::array<const Entry *, 2>, 16> byKey;
  llvm::SmallDenseMap<Value *, const Entry *> byObject;
  for (const Entry &entry : a)
    if (auto index = indexOf(entry.key))
      byKey[*index][0] = &entry;
  for (const Entry &entry : b)
    if (auto index = indexOf(entry.key))
      byKey[*index][1] = &entry;
    else
      byObject[entry.key] = &entry;

  SmallVector<const Entry *> unplaced;
  for (const Entry &entry : a)
    if (auto index = indexOf(entry.key)) {
      if (auto [mine, theirs] = byKey[*index]; mine == &entry)
        visit(mine, theirs);
    } else if (const Entry *theirs = byObject.lookup(partners[entry.key])) {
      visit(&entry, theirs);
      byObject.erase(theirs->key);
    } else {
      unplaced.push_back(&entry);
    }

  ArrayRef<const Entry *> waiting = unplaced;
  for (const Entry &entry : b)
    if (auto index = indexOf(entry.key)) {
      if (auto [mine, theirs] = byKey[*index]; !mine && theirs == &entry)
        visit(nullptr, theirs);
    } else if (byObject.contains(entry.key)) {
      visit(waiting.empty() ? nullptr : waiting.consume_front(), &entry);
    }
  for (const Entry *entry : waiting)
    visit(entry, nullptr);
}

} // namespace ckpt
