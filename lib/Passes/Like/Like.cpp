#include "Passes/Like/Like.h"

#include "IR/Losses.h"
#include "Rules/Optimizers/Averages.h"
#include "Rules/Optimizers/StateByShape.h"
#include "Support/Text.h"

namespace ckpt {
namespace {

/// The orders that the new script may use. Its optimizer shows which, if that has names.
SmallVector<GroupOrder, 2> likelyOrders(const NewModel &wanted, const NewModel::Optimizer *fresh) {
  SmallVector<GroupOrder, 2> all{GroupOrder::InModelOrder, GroupOrder::SortedByName}, shown;
  for (GroupOrder order : all)
    if (fresh && fresh->fit && isListed(fresh->slots, *fresh->fit, wanted.keys, order))
      shown.push_back(order);
  return shown.empty() ? all : shown;
}

/// However an optimizer has got here, it must fit the one that was saved with the new model.
void checkAgainstFresh(Workspace &workspace, const NewModel &wanted) {
  std::shared_ptr<const Subjects> subjects = workspace.graph.subjects();
  if (subjects->optimizers.size() != wanted.optimizers.size())
    return;
  for (auto [node, fresh] : llvm::zip(subjects->optimizers, wanted.optimizers)) {
    Slots slots = slotsOf(OptimizerView::of(node).value_or(OptimizerView()));
    if (slots.empty() || !isa<Int>(slots[0].id))
      continue;
    bool fits = llvm::equal(slots, fresh.slots,
                            [](const Slot &a, const Slot &b) { return a.group == b.group; });
    for (auto [slot, place] : llvm::zip(slots, fresh.fit.value_or(NameFit())))
      fits &= canBe(slot, wanted.keys.entries[place]);
    if (!fits)
      workspace.report
          .error("this optimizer's groups would have other sizes or shapes than those in " +
                     wanted.path,
                 node)
          .help = fresh.fit ? "make the new optimizer for the same parameters as the old one"
                            : howToShowGroups;
  }
}

} // namespace

Error Like::nameParameters() {
  std::shared_ptr<const Subjects> subjects = workspace.graph.subjects();
  optimizersAtFirst.insert_range(subjects->optimizers);
  std::vector<Node *> models = TRY(modelsIn(workspace.graph));
  // A pass may still choose one of several models.
  KeySpace model = models.size() == 1 ? TRY(KeySpace::of(models[0])) : KeySpace();
  std::vector<Naming> namings;
  for (auto [index, node] : llvm::enumerate(subjects->optimizers)) {
    auto optimizer = OptimizerView::of(node);
    if (Slots slots = optimizer ? slotsOf(*optimizer) : Slots();
        slots.empty() || !isa<Int>(slots[0].id))
      continue;
    bool hasFresh = wanted->optimizers.size() == subjects->optimizers.size();
    if (auto naming = name(*node, model, hasFresh ? &wanted->optimizers[index] : nullptr))
      namings.push_back(*naming);
    else
      unnamed.push_back(node);
  }
  for (const auto &[node, fit, order, fresh] : namings)
    ported.emplace_back(PortedOptimizer(workspace, *node, model, fit, order), fresh);
  if (!ported.empty())
    lineage.emplace(workspace, model);
  return workspace.report.outcome();
}

std::optional<Like::Naming> Like::name(Node &optimizer, const KeySpace &model,
                                       const NewModel::Optimizer *fresh) {
  const Slots slots = slotsOf(OptimizerView::of(&optimizer).value_or(OptimizerView()));
  if (std::optional<NameFit> fit = statedFit(slots, model)) {
    for (GroupOrder order : {GroupOrder::InModelOrder, GroupOrder::SortedByName})
      if (isListed(slots, *fit, model, order))
        return Naming{&optimizer, *fit, order, fresh};
    return Naming{&optimizer, *fit, std::nullopt, fresh};
  }
  auto explainAll = [&](const std::vector<size_t> &candidates, ArrayRef<GroupOrder> orders) {
    SmallVector<Naming, 2> found;
    for (GroupOrder order : orders) {
      Explanations each = explain(slots, model, candidates, order);
      if (each.leavesDoubt || each.fits.size() > 1)
        return SmallVector<Naming, 2>();
      if (!each.fits.empty() && (found.empty() || found[0].fit != each.fits[0]))
        found.push_back({&optimizer, each.fits[0], order, fresh});
    }
    return found;
  };
  std::vector<size_t> candidates = ShapeAligner(workspace).candidates(model);
  SmallVector<GroupOrder, 2> orders = likelyOrders(*wanted, fresh);
  SmallVector<Naming, 2> found = explainAll(candidates, orders);
  if (found.size() != 1 && slots.size() < candidates.size()) {
    std::vector<size_t> trained = trainedAmong(model, candidates);
    found = explainAll(trained, orders);
    if (found.empty() && trained.size() < candidates.size())
      workspace.report
          .error("the shapes of this optimizer's state do not show that it trained the parameters "
                 "which are not frozen",
                 &optimizer)
          .help = "freeze the same layers as in the old run, and check that the rules pair them "
                  "with one another";
  }
  if (found.empty())
    return std::nullopt;
  if (found.size() > 1)
    workspace.report
        .refuse(losses::parameterOrder,
                "this optimizer is taken to list its parameters in the order of the model, but its "
                "shapes would also fit if it sorted them by name",
                &optimizer)
        .help = howToShowGroups;
  return found[0];
}

/// Leaves out the frozen parameters. If the input does not mark them, they are those that the
/// passes turn into frozen ones of the new model, which a run on a copy shows.
std::vector<size_t> Like::trainedAmong(const KeySpace &model, std::vector<size_t> candidates) {
  auto isMarked = [&](size_t at) { return isa<Variable>(model.entries[at].value); };
  if (llvm::any_of(candidates, isMarked)) {
    std::erase_if(candidates, [&](size_t at) {
      return !isMarked(at) || !cast<Variable>(model.entries[at].value)->requiresGrad;
    });
    return candidates;
  }
  std::unique_ptr<Graph> copy = workspace.graph.copy();
  emptyOptimizers(*copy);
  Report unheard;
  unheard.accepted = workspace.report.accepted;
  Workspace trial(*copy, unheard, workspace.profiles, workspace.settings, workspace.programs);
  Lineage followed(trial, model);
  for (const Invocation &invocation : passes)
    if (!unheard.has(Severity::Error))
      invocation.run(trial);
  llvm::DenseSet<size_t> frozen;
  for (const auto &[key, origins] : followed.origins)
    if (wanted->trains(key) == false)
      frozen.insert_range(origins);
  if (std::erase_if(candidates, [&](size_t at) { return frozen.contains(at); }) > 0)
    workspace.report.warning("the parameters that are frozen in " + wanted->path +
                             " are taken to have been frozen before the port");
  return candidates;
}

Error Like::arrange() {
  KeySpace result = TRY(onlyModelOf(workspace.graph, "the input"));
  std::shared_ptr<const Subjects> subjects = workspace.graph.subjects();
  if (!wanted->hasOrder && !subjects->optimizers.empty())
    workspace.report.error(wanted->path + " does not keep the order of its parameters, which the "
                                          "optimizer needs; save that model with torch.save");
  for (Node *node : subjects->optimizers)
    if (!ported.empty() && !optimizersAtFirst.contains(node))
      workspace.report.error("a pass has built this optimizer anew, which --like cannot follow",
                             node);
  TRY(workspace.report.outcome());
  for (auto &[optimizer, fresh] : ported)
    if (lineage)
      optimizer.layOut(result, *lineage, *wanted, fresh);
  lineage.reset();
  workspace.laidOutLater.clear();
  checkUnnamed(result);
  if (!workspace.report.has(Severity::Error))
    checkAgainstFresh(workspace, *wanted);
  // What is wrong with the keys says more than what an optimizer makes of them.
  if (workspace.report.has(Severity::Error))
    wanted->checkKeys(result, workspace.report);
  sortKeys(result);
  return workspace.report.outcome();
}

/// State that goes by position can stay as it is if no parameter changes places.
void Like::checkUnnamed(const KeySpace &result) {
  std::vector<size_t> places;
  for (size_t at : ShapeAligner(workspace).candidates(result))
    if (auto place = wanted->placeOf(result.entries[at].key))
      places.push_back(*place);
  if (result.isModule() || llvm::is_sorted(places))
    return;
  for (const Average &average : findAverages(workspace))
    if (!listedCopies(average).empty())
      workspace.report.error(
          "this moving average goes by the order of the parameters, which --like changes",
          average.owner);
  for (auto subjects = workspace.graph.subjects(); Node *node : unnamed)
    if (llvm::is_contained(subjects->optimizers, node))
      workspace.report
          .error("--like changes the order of the parameters, and the shapes do not tell which is "
                 "which in this optimizer",
                 node)
          .help = howToShowGroups;
}

/// A key that the new model lacks stays after the one before it.
void Like::sortKeys(const KeySpace &result) {
  if (result.isModule() || !wanted->hasOrder)
    return;
  Table table = Table::of(result.owner);
  std::vector<std::pair<Value *, Value *>> items;
  llvm::DenseMap<Value *, size_t> places;
  for (size_t place = 0; Entry entry : table.entries()) {
    items.emplace_back(entry.key, entry.value);
    places[entry.key] = place = wanted->keys.find(textOf(entry.key).value_or("")).value_or(place);
  }
  auto precedes = [&](auto &a, auto &b) { return places[a.first] < places[b.first]; };
  if (llvm::is_sorted(items, precedes))
    return;
  llvm::stable_sort(items, precedes);
  table.assign(items);
  workspace.report.change("like", "the keys are in the order of " + wanted->path);
}

Error Like::check() {
  KeySpace result = TRY(onlyModelOf(workspace.graph, "the input"));
  wanted->checkKeys(result, workspace.report);
  sortKeys(result);
  return Error::success();
}

} // namespace ckpt
