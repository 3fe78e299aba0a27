#include "Passes/Like.h"

#include "Formats/Open.h"
#include "Rules/Keys/KeySpace.h"
#include "Rules/Optimizers/Averages.h"
#include "Rules/Optimizers/StateByShape.h"
#include "Support/Text.h"

namespace ckpt {
namespace {

void checkKeys(const KeySpace &result, const KeySpace &wanted, StringRef path, Report &report) {
  std::vector<std::string> missing, spare;
  for (const KeyEntry &entry : result.entries)
    if (!wanted.find(entry.key))
      spare.push_back(entry.key);
  for (const KeyEntry &entry : wanted.entries) {
    std::optional<size_t> position = result.find(entry.key);
    const Tensor *theirs = tensorOf(entry.value),
                 *ours = position ? tensorOf(result.entries[*position].value) : nullptr;
    if (!position)
      missing.push_back(entry.key);
    else if (theirs && ours && theirs->shape != ours->shape)
      report.error(formatted("{0} is a tensor<{1}>, but {2} has a tensor<{3}>", quote(entry.key),
                             typeName(ours->shape, *ours->dtype), path,
                             typeName(theirs->shape, *theirs->dtype)));
  }
  if (!missing.empty())
    report.error(formatted("the result lacks keys of {0}: {1}", path, listSome(missing, quote)));
  if (!spare.empty())
    report.error(
        formatted("the result has keys that {0} lacks: {1}", path, listSome(spare, quote)));
}

/// Whether a pair of parameters has changed places.
bool movesParameters(const KeySpace &result, const KeySpace &wanted, const ShapeAligner &aligner) {
  return !llvm::is_sorted(aligner.candidates(result), [&](size_t a, size_t b) {
    return wanted.find(result.entries[a].key) < wanted.find(result.entries[b].key);
  });
}

void reorderOptimizers(const KeySpace &result, const KeySpace &wanted, Workspace &workspace) {
  ShapeAligner aligner(workspace);
  if (!movesParameters(result, wanted, aligner))
    return;
  for (const Average &average : findAverages(workspace))
    if (!listedCopies(average).empty())
      workspace.report.error(
          "this moving average goes by the order of the parameters, which --like changes",
          average.owner);
  for (auto subjects = workspace.graph.subjects(); Node *node : subjects->optimizers) {
    auto optimizer = OptimizerView::of(node);
    Slots slots = optimizer ? slotsOf(*optimizer) : Slots();
    if (slots.empty() || !isa<Int>(slots[0].id))
      continue;
    bool hasNames =
        llvm::all_of(slots, [&](Slot &slot) { return result.find(slot.listedName).has_value(); });
    for (Slot &slot : slots)
      slot.first = slot.last = result.find(slot.listedName).value_or(0);
    if (!hasNames && (!aligner.align(slots, result) || llvm::any_of(slots, [](const Slot &slot) {
          return slot.first != slot.last;
        }))) {
      workspace.report.error("--like changes the order of the parameters, and the shapes do not "
                             "tell which is which in this optimizer",
                             node);
      continue;
    }
    if (!hasNames)
      workspace.report.warning("each group of this optimizer is taken to list its parameters in "
                               "the order of the model, both before and after",
                               node);
    auto placeOf = [&](const Slot &slot) {
      return std::pair(slot.group, wanted.find(result.entries[slot.first].key));
    };
    llvm::stable_sort(slots, [&](const Slot &a, const Slot &b) { return placeOf(a) < placeOf(b); });
    assignSlots(workspace.graph, *optimizer, slots);
    workspace.report.change("like", "the optimizer's state follows the new order of the parameters",
                            node);
  }
}

} // namespace

Error conformTo(StringRef path, Workspace &workspace) {
  Graph other;
  Report remarks;
  TRY(within(path, openGraph(other, path, remarks)));
  std::vector<Node *> theirs = TRY(modelsIn(other)), ours = TRY(modelsIn(workspace.graph));
  if (theirs.size() != 1 || ours.size() != 1)
    return fail("--like compares one model with one, but the input holds {0} and {1} holds {2}",
                ours.size(), path, theirs.size());
  KeySpace wanted = TRY(KeySpace::of(theirs[0])), result = TRY(KeySpace::of(ours[0]));
  checkKeys(result, wanted, path, workspace.report);
  if (formatOf(other).traits.holdsBareTensors && !workspace.graph.subjects()->optimizers.empty())
    workspace.report.error(path + " does not keep the order of its parameters, which the optimizer "
                                  "needs; save that model with torch.save");
  // A model that was saved whole defines its own order, and safetensors sorts its keys.
  auto keysOf = [](const KeySpace &space) {
    return llvm::map_range(space.entries, [](auto &each) { return StringRef(each.key); });
  };
  if (workspace.report.has(Severity::Error) || result.isModule() ||
      formatOf(other).traits.holdsBareTensors || llvm::equal(keysOf(result), keysOf(wanted)))
    return Error::success();
  reorderOptimizers(result, wanted, workspace);
  std::vector<std::pair<Value *, Value *>> items;
  for (Entry entry : Table::of(result.owner).entries())
    items.emplace_back(entry.key, entry.value);
  llvm::stable_sort(items, [&](auto &a, auto &b) {
    return wanted.find(textOf(a.first).value_or("")) < wanted.find(textOf(b.first).value_or(""));
  });
  Table::of(result.owner).assign(items);
  workspace.report.change("like", "the keys are in the order of " + path);
  return Error::success();
}

} // namespace ckpt
