#include "Passes/Like/PortedOptimizer.h"

#include "IR/Losses.h"
#include "Rules/Optimizers/Padding.h"
#include "Rules/Optimizers/StateByShape.h"
#include "Support/Text.h"

#include <map>
#include <set>

namespace ckpt {

PortedOptimizer::PortedOptimizer(Workspace &workspace, Node &owner, const KeySpace &model,
                                 const NameFit &fit, std::optional<GroupOrder> order)
    : workspace(workspace), owner(owner), order(order) {
  OptimizerView optimizer = OptimizerView::of(&owner).value_or(OptimizerView());
  Slots slots = slotsOf(optimizer);
  std::vector<size_t> firstTied = firstTiedOf(model);
  llvm::DenseSet<size_t> held;
  for (auto [slot, position] : llvm::zip(slots, fit)) {
    slot.id = workspace.graph.text(model.entries[position].key);
    held.insert(firstTied[position]);
  }
  for (size_t first : firstTied)
    hadKey.push_back(held.contains(first));
  assignSlots(workspace.graph, optimizer, slots);
  workspace.laidOutLater.insert(&owner);
}

bool PortedOptimizer::refuse(const Twine &why, const Twine &help) {
  workspace.report.error("this optimizer cannot follow the port: " + why, &owner).help = help.str();
  return false;
}

void PortedOptimizer::layOut(const KeySpace &result, const Lineage &lineage, const NewModel &wanted,
                             const NewModel::Optimizer *fresh) {
  auto optimizer = OptimizerView::of(&owner);
  if (!optimizer)
    return;
  Slots slots = slotsOf(*optimizer);
  // `first` becomes the place in the new model. PyTorch's history may still rename a key that the
  // model lacks, so that one stays beside its neighbour.
  for (size_t place = 0; Slot &slot : slots)
    slot.first = place = wanted.placeOf(slot.name()).value_or(place);
  if (fresh && fresh->groups != optimizer->groups.size()) {
    refuse(formatted("it has {0} groups, and the optimizer in {1} has {2}",
                     optimizer->groups.size(), wanted.path, fresh->groups),
           "make the new optimizer with the same groups");
    return;
  }
  if (fresh && fresh->fit
          ? !copyLayout(slots, wanted, *fresh)
          : !addParameters(slots, result, lineage, wanted, /*isCounted=*/fresh != nullptr) ||
                !sort(slots, wanted))
    return;
  for (Slot &slot : slots)
    slot.id = workspace.graph.integer(0);
  assignSlots(workspace.graph, *optimizer, slots);
  workspace.report.portedOptimizers.insert(&owner);
  workspace.report.change("like", "the optimizer lists its parameters as the new model does",
                          &owner);
}

bool PortedOptimizer::copyLayout(Slots &slots, const NewModel &wanted,
                                 const NewModel::Optimizer &fresh) {
  std::map<size_t, Slot> unplaced;
  for (const Slot &slot : slots)
    if (!wanted.placeOf(slot.name()) || !unplaced.try_emplace(slot.first, slot).second)
      return refuse(
          formatted("{0} is no parameter of its own in {1}", quote(slot.name()), wanted.path),
          "rename or drop that key");
  Slots laidOut;
  for (auto [theirs, place] : llvm::zip(fresh.slots, fresh.fit.value_or(NameFit()))) {
    const std::string &key = wanted.keys.entries[place].key;
    auto known = unplaced.extract(place);
    if (!known && !canAdd(slots, key))
      return false;
    laidOut.push_back({theirs.group, nullptr, known ? known.mapped().state : Table(),
                       workspace.graph.keep(theirs.listedName.empty() ? key : theirs.listedName)});
  }
  for (const Slot &slot : llvm::make_second_range(unplaced))
    if (!slot.state.entries().empty())
      workspace.report.refuse(losses::optimizerState,
                              formatted("the optimizer in {0} does not train {1}, so the state of "
                                        "that parameter would be lost",
                                        wanted.path, quote(slot.name())),
                              &owner);
  slots = std::move(laidOut);
  return true;
}

bool PortedOptimizer::canAdd(const Slots &slots, StringRef key) {
  if (!llvm::all_of(slots, [&](const Slot &slot) { return startsAtZero(workspace, slot); }))
    return refuse(formatted("it needs state for the new parameter {0}", quote(key)),
                  "leave the optimizer behind with --pass=select");
  workspace.report.add(Severity::Note, "a new parameter joins the optimizer, without any state",
                       &owner, "like");
  return true;
}

/// A new parameter joins the group of those of its kind. `isCounted` says that the sizes of the
/// groups will be checked, which shows whether a key is a parameter at all.
bool PortedOptimizer::addParameters(Slots &slots, const KeySpace &result, const Lineage &lineage,
                                    const NewModel &wanted, bool isCounted) {
  llvm::DenseSet<size_t> placed;
  std::map<ParameterKind, std::set<size_t>> groupsByKind;
  std::array<std::set<size_t>, 2> groupsByRank;
  bool listsFrozenOnes = false;
  for (const Slot &slot : slots) {
    auto position = result.find(slot.name());
    if (!position)
      continue;
    if (wanted.placeOf(slot.name()) && !placed.insert(slot.first).second)
      return refuse(
          formatted("{0} ties {1} to another of its parameters", wanted.path, quote(slot.name())),
          "leave the optimizer behind with --pass=select");
    ParameterKind kind = kindOf(result.entries[*position]);
    groupsByKind[kind].insert(slot.group);
    groupsByRank[kind.second > 1].insert(slot.group);
    listsFrozenOnes |= wanted.trains(slot.name()) == false;
  }
  ShapeAligner aligner(workspace);
  std::vector<const KeyEntry *> added;
  std::set<ParameterKind> kindsLeftOut;
  for (const KeyEntry &entry : result.entries) {
    auto place = wanted.placeOf(entry.key);
    if (!place || !aligner.canLearn(result, entry) || !placed.insert(*place).second)
      continue;
    auto origin = lineage.origins.find(entry.key);
    if (origin != lineage.origins.end() &&
        llvm::all_of(origin->second, [&](size_t at) { return hadKey[at]; }))
      added.push_back(&entry);
    else
      kindsLeftOut.insert(kindOf(entry));
  }
  for (const KeyEntry *entry : added) {
    std::optional<bool> isTrained = wanted.trains(entry->key);
    size_t place = wanted.placeOf(entry->key).value_or(0);
    if (isTrained == false && !(listsFrozenOnes && isa<Variable>(wanted.keys.entries[place].value)))
      continue;
    ParameterKind kind = kindOf(*entry);
    bool hasKin = groupsByKind.contains(kind);
    const std::set<size_t> &groups = hasKin ? groupsByKind[kind] : groupsByRank[kind.second > 1];
    if (groups.size() != 1 || (!isCounted && workspace.laidOutLater.size() > 1) ||
        (!isCounted && !isTrained && (!hasKin || kindsLeftOut.contains(kind))))
      return refuse(formatted("nothing says whether it trains the new key {0}, or in which group",
                              quote(entry->key)),
                    howToShowGroups);
    if (!canAdd(slots, entry->key))
      return false;
    Value *name = workspace.graph.text(entry->key);
    slots.push_back({*groups.begin(), name, Table(), cast<String>(name)->value, place});
  }
  return true;
}

bool PortedOptimizer::sort(Slots &slots, const NewModel &wanted) {
  if (!order)
    return refuse("its parameters are neither in the model's order nor sorted by name",
                  howToShowGroups);
  auto nameOf = [&](const Slot &slot) {
    return wanted.placeOf(slot.name()) ? StringRef(wanted.keys.entries[slot.first].key)
                                       : slot.name();
  };
  bool byName = order == GroupOrder::SortedByName;
  llvm::stable_sort(slots, [&](const Slot &a, const Slot &b) {
    return a.group != b.group ? a.group < b.group
           : byName           ? nameOf(a) < nameOf(b)
                              : a.first < b.first;
  });
  workspace.report.warning(
      Twine("each group of the new optimizer is taken to list its parameters ") +
          (byName ? "sorted by name" : "in the order of the model") + ", as the old one did",
      &owner);
  return true;
}

} // namespace ckpt
