#include "Rules/Optimizers/StateByName.h"

namespace ckpt {
namespace {

/// What stands before `tail` in `whole`, if that ends in those whole segments.
std::optional<StringRef> prefixBefore(StringRef tail, StringRef whole) {
  return whole.consume_back(tail) && (whole.empty() || whole.ends_with(".")) ? std::optional(whole)
                                                                             : std::nullopt;
}

std::optional<std::string> nameFor(StringRef name, StringRef oldKey, StringRef newKey) {
  if (name == oldKey)
    return newKey.str();
  // Stripping or adding the wrapper's own prefix leaves a name as right as it was.
  if (auto prefix = prefixBefore(oldKey, name))
    return newKey == name ? name.str() : (*prefix + newKey).str();
  auto prefix = prefixBefore(name, oldKey);
  if (prefix && newKey.consume_front(*prefix))
    return newKey.str();
  return prefix && prefixBefore(name, newKey) ? std::optional(name.str()) : std::nullopt;
}

/// The key that each entry has once the renamings among the changes are applied.
std::vector<StringRef> keysAfter(const SpaceEdit &edit) {
  std::vector<StringRef> keys;
  keys.reserve(edit.space->entries.size());
  for (const KeyEntry &entry : edit.space->entries)
    keys.emplace_back(entry.key);
  for (const KeyChange &change : llvm::make_filter_range(edit.changes, isRenaming))
    keys[change.inputs[0]] = change.outputs[0].key;
  return keys;
}

bool sameNames(const Slots &a, const Slots &b) {
  return llvm::equal(a, b, [](const Slot &x, const Slot &y) { return x.name() == y.name(); });
}

/// Names that are not the keys of one state dict may still be those of several.
Error checkUnnamed(PassReporter &reporter, Node *owner, const Slots &slots,
                   ArrayRef<SpaceEdit> edits) {
  for (const SpaceEdit &edit : edits) {
    std::vector<StringRef> keys = keysAfter(edit);
    for (const Slot &slot : slots)
      if (auto at = edit.space->find(slot.name()); at && keys[*at] != slot.name())
        return reporter.refuse(cannotFollow(optimizersState, slot.name(),
                                            "its names are not all keys of one state dict"),
                               owner);
  }
  return Error::success();
}

} // namespace

bool isRenaming(const KeyChange &change) {
  return !change.adds && !change.edit && change.inputs.size() == 1 && change.outputs.size() == 1;
}

std::vector<NameFit> fitsByName(const Slots &slots, const KeySpace &space) {
  std::vector<NameFit> fits;
  if (slots.empty() || slots[0].name().empty())
    return fits;
  auto attempt = [&](StringRef ofNames, StringRef ofKeys) {
    NameFit fit;
    for (const Slot &slot : slots) {
      StringRef name = slot.name();
      auto position =
          name.consume_front(ofNames) ? space.find((ofKeys + name).str()) : std::nullopt;
      if (!position)
        return;
      fit.push_back(*position);
    }
    fits.push_back(std::move(fit));
  };
  for (const KeyEntry &entry : space.entries)
    if (auto ofNames = prefixBefore(entry.key, slots[0].name()))
      attempt(*ofNames, "");
    else if (auto ofKeys = prefixBefore(slots[0].name(), entry.key))
      attempt("", *ofKeys);
  return fits;
}

std::vector<std::pair<const SpaceEdit *, NameFit>> bestFitsByName(const Slots &slots,
                                                                  ArrayRef<SpaceEdit> edits) {
  std::vector<std::pair<const SpaceEdit *, NameFit>> best;
  std::pair<bool, bool> bestRank;
  for (const SpaceEdit &edit : edits)
    for (NameFit &fit : fitsByName(slots, *edit.space)) {
      ArrayRef<KeyEntry> entries = edit.space->entries;
      std::pair rank(
          llvm::equal(slots, fit,
                      [&](const Slot &slot, size_t at) { return canBe(slot, entries[at]); }),
          entries[fit[0]].key == slots[0].name());
      if (rank > bestRank)
        best.clear();
      bestRank = std::max(bestRank, rank);
      if (rank == bestRank)
        best.emplace_back(&edit, std::move(fit));
    }
  return best;
}

bool renameSlot(Graph &graph, Slot &slot, StringRef oldKey, StringRef newKey) {
  if (oldKey == newKey)
    return true;
  auto id = nameFor(textOf(slot.id).value_or(oldKey), oldKey, newKey);
  auto listed = nameFor(slot.listedName.empty() ? oldKey : slot.listedName, oldKey, newKey);
  if (id && textOf(slot.id))
    slot.id = graph.text(*id);
  if (listed && !slot.listedName.empty())
    slot.listedName = graph.keep(*listed);
  return id && listed;
}

Error followRenaming(PassReporter &reporter, Node *owner, const OptimizerView &optimizer,
                     ArrayRef<SpaceEdit> edits) {
  Graph &graph = reporter.workspace.graph;
  const Slots slots = slotsOf(optimizer);
  std::optional<Slots> result;
  for (const auto &[edit, fit] : bestFitsByName(slots, edits)) {
    std::vector<StringRef> keys = keysAfter(*edit);
    Slots renamed = slots;
    for (auto [slot, position] : llvm::zip(renamed, fit))
      if (StringRef key = edit->space->entries[position].key;
          !renameSlot(graph, slot, key, keys[position]))
        TRY(reporter.refuse(
            cannotFollow(optimizersState, key, "the new key does not tell its new name there"),
            owner));
    if (result && !sameNames(*result, renamed))
      return reporter.refuse(
          cannotFollow(optimizersState, "",
                       "its names fit several models, which the rule does not edit alike"),
          owner);
    result = std::move(renamed);
  }
  if (!result)
    return checkUnnamed(reporter, owner, slots, edits);
  if (sameNames(*result, slots))
    return Error::success();
  assignSlots(graph, optimizer, *result);
  reporter.workspace.report.portedOptimizers.insert(owner);
  reporter.change("the names in the optimizer followed the keys", owner);
  return Error::success();
}

Error checkFlatOptimizers(PassReporter &reporter, ArrayRef<SpaceEdit> edits) {
  for (const SpaceEdit &flat : edits) {
    std::vector<FlatEntry> entries = flatEntriesOf(*flat.space);
    if (entries.empty())
      continue;
    // For each key whose state must change: its new name, if that is all that changes.
    llvm::StringMap<StringRef> changed;
    for (const SpaceEdit &edit : edits)
      for (const KeyChange &change : edit.changes)
        for (size_t position :
             change.adds || change.keepsLayout ? ArrayRef<size_t>() : change.inputs)
          changed[edit.space->entries[position].key] =
              isRenaming(change) ? StringRef(change.outputs[0].key) : "";
    std::vector<StringRef> keys = keysAfter(flat);
    for (const FlatEntry &entry : entries)
      if (auto found = changed.find(entry.name);
          found != changed.end() &&
          keys[entry.position] != (entry.head + found->second + "." + entry.field).str())
        return reporter.refuse(
            cannotFollow(optimizersState, entry.name, "it has been flattened into keys of its own"),
            flat.space->owner);
  }
  return Error::success();
}

} // namespace ckpt
