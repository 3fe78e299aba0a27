#include "Rules/Optimizers/Averages.h"

#include "Rules/Optimizers/StateByName.h"

namespace ckpt {

std::vector<Average> findAverages(Workspace &workspace) {
  std::shared_ptr<const Subjects> subjects = workspace.graph.subjects();
  std::vector<Average> found;
  for (StringRef name : workspace.builtInNames("copies_of_parameters")) {
    auto consider = [&](Node *owner, Table table) {
      if (isa_and_present<Node>(table.get(name)))
        found.push_back({owner, table, name});
    };
    for (Node *dict : subjects->dicts)
      consider(dict, Table::of(dict));
    for (const auto &[modules, others] : subjects->byClass.values())
      for (Node *object : llvm::concat<Node *const>(modules, others))
        consider(object, Table::attributesOf(object));
  }
  return found;
}

SmallVector<Value *> listedCopies(const Average &average) {
  auto copies = elementsOf(average.copies());
  return copies && llvm::any_of(*copies, isTensorLike) ? *copies : SmallVector<Value *>();
}

Slots slotsOf(Graph &graph, const Average &average) {
  Slots slots;
  auto add = [&](Value *id, Value *copy) {
    slots.push_back({0, id, Table::of(graph.node<Dict>())});
    slots.back().state.add(graph.text(average.name), copy);
  };
  for (Value *copy : listedCopies(average))
    add(graph.integer(std::ssize(slots)), copy);
  for (Table byName = Table::of(average.copies()); Entry entry : byName.entries())
    add(entry.key, entry.value);
  return slots;
}

Error checkAverageByName(PassReporter &reporter, const Average &average,
                         ArrayRef<SpaceEdit> edits) {
  const SpaceEdit *own = llvm::find_if(
      edits, [&](const SpaceEdit &edit) { return edit.space->owner == average.copies(); });
  if (own == edits.end())
    return Error::success();
  llvm::DenseSet<unsigned> runsThatMatch;
  for (const KeyChange &change : own->changes)
    runsThatMatch.insert(change.run);
  Graph &graph = reporter.workspace.graph;
  const Slots slots = slotsOf(graph, average);
  for (const SpaceEdit &edit : edits)
    for (const NameFit &fit : fitsByName(slots, *edit.space)) {
      llvm::DenseMap<size_t, Slot> byPosition;
      for (auto [slot, position] : llvm::zip(slots, fit))
        byPosition[position] = slot;
      for (const KeyChange &change : edit.changes) {
        auto found = byPosition.find(change.inputs[0]);
        if (change.adds || runsThatMatch.contains(change.run) || found == byPosition.end())
          continue;
        // Stripping a prefix that only the model's keys have leaves the names right.
        Slot &slot = found->second;
        StringRef name = slot.name(), key = edit.space->entries[change.inputs[0]].key;
        if (!isRenaming(change) || !renameSlot(graph, slot, key, change.outputs[0].key) ||
            slot.name() != name)
          return reporter.refuse(
              cannotFollow(movingAverage, key,
                           "it has that parameter too, and the rule does not match it there"),
              average.owner);
      }
    }
  return Error::success();
}

} // namespace ckpt
