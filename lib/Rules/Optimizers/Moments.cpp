#include "Rules/Optimizers/Moments.h"

#include "Container/Numbers.h"
#include "IR/Losses.h"
#include "IR/Paths.h"
#include "Rules/Keys/Aliasing.h"
#include "Rules/Optimizers/Averages.h"
#include "Rules/Optimizers/Padding.h"
#include "Rules/Optimizers/StateByName.h"
#include "Rules/Optimizers/StateByShape.h"
#include "Support/Text.h"

#include "llvm/ADT/SmallVectorExtras.h"

#include <map>
#include <set>

namespace ckpt {
namespace {

bool changesCount(const KeyChange &change) {
  return !change.adds && (change.inputs.size() != 1 || change.outputs.size() != 1);
}

/// Gives one optimizer, or an average that poses as one, the edits that its parameters have had.
class OptimizerEditor {
public:
  OptimizerEditor(PassReporter &reporter, Node *owner, OptimizerView optimizer, StateKind what)
      : reporter(reporter), graph(reporter.workspace.graph), owner(owner),
        optimizer(std::move(optimizer)), what(what), slots(slotsOf(this->optimizer)),
        holdsParameters(llvm::any_of(slots, [](const Slot &slot) { return isa<Node>(slot.id); })) {
    if (poolsState())
      obstacle = "it keeps one state for all its parameters";
    // The oldest releases key the state of an optimizer saved whole by address.
    if (holdsParameters && llvm::any_of(this->optimizer.state.entries(),
                                        [](Entry entry) { return isa<Int>(entry.key); }))
      obstacle = "its state does not say which parameter it is for";
  }

  Error run(ArrayRef<SpaceEdit> edits) {
    if (holdsParameters)
      return runByIdentity(edits);
    if (!reporter.workspace.laidOutLater.contains(owner))
      TRY(checkAdditions(edits));
    if (llvm::all_of(edits, [&](const SpaceEdit &edit) { return touched(edit).empty(); }))
      return Error::success();
    if (auto fits = bestFitsByName(slots, edits); !fits.empty())
      return runByName(fits);
    return goesByOrder() ? runByShape(edits) : checkUnaligned(edits);
  }

private:
  bool goesByOrder() const {
    return llvm::all_of(slots, [](const Slot &slot) { return isa<Int>(slot.id); });
  }

  bool matters(const KeyChange &change) const {
    return changesCount(change) || (change.edit && (!change.keepsLayout || what.holdsCopies));
  }

  /// A new parameter would shift those after it, and a key does not say if it is one.
  Error checkAdditions(ArrayRef<SpaceEdit> edits) {
    for (const SpaceEdit &edit : edits) {
      auto added = llvm::find_if(edit.changes, [&](const KeyChange &change) {
        return change.adds && aligner.canLearn(*edit.space, change.outputs[0]);
      });
      if (added != edit.changes.end() && !slots.empty() && aligner.align(slots, *edit.space)) {
        reporter.line = added->line;
        return refuse("only --like=NEW_MODEL can tell it where a new parameter goes",
                      added->outputs[0].key);
      }
    }
    return Error::success();
  }

  Error runByName(ArrayRef<std::pair<const SpaceEdit *, NameFit>> fits) {
    auto touchedSlots = [&](const SpaceEdit &edit, const NameFit &fit) {
      auto runs = touched(edit);
      return llvm::map_to_vector(fit, [&](size_t at) { return runs.lookup(at); });
    };
    const auto &[edit, fit] = fits[0];
    for (const auto &[otherEdit, otherFit] : fits.drop_front())
      if (touchedSlots(*otherEdit, otherFit) != touchedSlots(*edit, fit))
        return refuse("its names fit several models, which the rule does not edit alike", "");
    for (auto [slot, position] : llvm::zip(slots, fit))
      slot.first = slot.last = position;
    byName = true;
    if (goesByOrder() && llvm::any_of(edit->changes, changesCount) &&
        !llvm::is_sorted(slots, [](const Slot &a, const Slot &b) {
          return std::tie(a.group, a.first) < std::tie(b.group, b.first);
        }))
      obstacle = outOfOrder;
    return followAll(*edit);
  }

  Error runByShape(ArrayRef<SpaceEdit> edits) {
    const SpaceEdit *chosen = nullptr;
    bool disputed = false;
    for (const SpaceEdit &edit : edits) {
      if (!aligner.align(slots, *edit.space))
        continue;
      disputed |= chosen && touchedParameters(*chosen) != touchedParameters(edit);
      chosen = chosen && !touched(*chosen).empty() ? chosen : &edit;
    }
    if (!chosen)
      return checkUnaligned(edits);
    if (disputed)
      return refuse("it fits several state dicts, which the rule does not edit alike", "");
    aligner.align(slots, *chosen->space);
    if (namesDisagree(*chosen->space))
      obstacle = outOfOrder;
    return followAll(*chosen);
  }

  bool namesDisagree(const KeySpace &space) const {
    return llvm::any_of(slots, [&](const Slot &slot) {
      auto at = space.find(slot.name());
      return at && (*at < slot.first || *at > slot.last);
    });
  }

  /// One optimizer can train several models.
  Error runByIdentity(ArrayRef<SpaceEdit> edits) {
    llvm::DenseSet<Value *> held;
    for (const SpaceEdit &edit : edits) {
      llvm::DenseMap<Value *, size_t> positions;
      for (auto [position, entry] : llvm::enumerate(edit.space->entries))
        positions.try_emplace(entry.value, position);
      for (Slot &slot : slots) {
        slot.first = slot.last = positions.lookup_or(slot.id, SIZE_MAX);
        slot.newKey.clear();
        if (slot.first != SIZE_MAX)
          held.insert(slot.id);
      }
      TRY(followAll(edit));
    }
    std::set<View> strays;
    for (const Slot &slot : slots)
      if (Tensor *tensor = tensorOf(slot.id); tensor && !held.contains(slot.id))
        strays.insert(viewOf(*tensor));
    for (const SpaceEdit &edit : edits)
      for (const KeyChange &change : edit.changes)
        for (size_t position : matters(change) ? change.inputs : ArrayRef<size_t>())
          if (const KeyEntry &entry = edit.space->entries[position];
              tensorOf(entry.value) && strays.contains(viewOf(*tensorOf(entry.value)))) {
            reporter.line = change.line;
            return refuse("it holds the parameter itself, and the model is not in the file",
                          entry.key);
          }
    return Error::success();
  }

  Error followAll(const SpaceEdit &edit) {
    const KeySpace &space = *edit.space;
    firstTied.clear();
    survivors.clear();
    std::map<View, size_t> byView;
    llvm::DenseMap<Value *, size_t> byIdentity;
    for (auto [position, entry] : llvm::enumerate(space.entries)) {
      Tensor *tensor = tensorOf(entry.value);
      firstTied.push_back(!holdsParameters && tensor && tensor->storage()
                              ? byView.try_emplace(viewOf(*tensor), position).first->second
                              : byIdentity.try_emplace(entry.value, position).first->second);
    }
    if (byName)
      for (Slot &slot : slots)
        slot.first = slot.last = firstTied[slot.first];
    slotsAt.clear();
    looseSlots.clear();
    for (Slot &slot : slots)
      if (slot.first < space.entries.size())
        (slot.first == slot.last ? slotsAt[slot.first] : looseSlots).push_back(&slot);
    for (size_t position : edit.untouched())
      survivors.try_emplace(firstTied[position], position);
    llvm::DenseSet<unsigned> regroupingRuns;
    llvm::DenseSet<size_t> done;
    for (const KeyChange &change : edit.changes)
      if (matters(change) && done.insert(firstTied[change.inputs[0]]).second &&
          (!holdsParameters || followed.insert(space.entries[change.inputs[0]].value).second) &&
          TRY(follow(space, change)) && regroupingRuns.insert(change.run).second)
        reporter.change(what.possessive + "list of parameters followed the keys", owner);
    if (!regroupingRuns.empty())
      rebuild(edit);
    return Error::success();
  }

  /// For each entry with a change that matters: the run of the statement that makes it.
  llvm::DenseMap<size_t, unsigned> touched(const SpaceEdit &edit) const {
    llvm::DenseMap<size_t, unsigned> runs;
    for (const KeyChange &change : edit.changes)
      for (size_t position : matters(change) ? change.inputs : ArrayRef<size_t>())
        runs[position] = change.run;
    return runs;
  }

  /// The same by their ranks among those entries that can be parameters.
  std::map<size_t, unsigned> touchedParameters(const SpaceEdit &edit) const {
    auto runs = touched(edit);
    std::map<size_t, unsigned> byRank;
    for (auto [rank, position] : llvm::enumerate(aligner.candidates(*edit.space)))
      if (runs.contains(position))
        byRank[rank] = runs[position];
    return byRank;
  }

  Error refuse(StringRef why, StringRef key) {
    return reporter.refuse(cannotFollow(what, key, why), owner);
  }

  /// State in the shape of no parameter, as L-BFGS keeps, may be about any of them.
  Error checkUnaligned(ArrayRef<SpaceEdit> edits) {
    std::set<std::vector<int64_t>> shapes;
    for (const SpaceEdit &edit : edits)
      for (const KeyEntry &entry : edit.space->entries)
        if (Tensor *tensor = tensorOf(entry.value))
          shapes.insert(tensor->shape.vec());
    // A parameter without moments still has its place in the list.
    std::array<std::set<std::vector<int64_t>>, 2> concerned;
    std::array<bool, 2> concernsAll{};
    for (const Slot &slot : slots)
      for (bool regroups : {false, true}) {
        if (!regroups && llvm::none_of(slot.state.entries(), isMoment))
          continue;
        auto shape = shapeOf(slot);
        if (shape && shapes.contains(shape->vec()))
          concerned[regroups].insert(shape->vec());
        else
          concernsAll[regroups] = true;
      }
    for (const SpaceEdit &edit : edits) {
      std::vector<size_t> open = aligner.candidates(*edit.space);
      for (const KeyChange &change : edit.changes)
        for (size_t position : matters(change) ? change.inputs : ArrayRef<size_t>())
          if (const KeyEntry &entry = edit.space->entries[position];
              llvm::binary_search(open, position) &&
              (concernsAll[changesCount(change)] ||
               concerned[changesCount(change)].contains(tensorOf(entry.value)->shape.vec()))) {
            reporter.line = change.line;
            return refuse("its state is not in the order and shapes of any state dict in the file",
                          entry.key);
          }
    }
    return Error::success();
  }

  /// Whether some parameter's state is too large to be about that one alone.
  bool poolsState() const {
    return llvm::any_of(slots, [](const Slot &slot) {
      Tensor *parameter = tensorOf(slot.id);
      return parameter && llvm::any_of(slot.state.entries(), [&](Entry entry) {
               return isMoment(entry) &&
                      tensorOf(entry.value)->elementCount() > parameter->elementCount();
             });
    });
  }

  /// The slot of an entry, or null if the optimizer does not have it.
  Expected<Slot *> slotOf(const KeySpace &space, size_t position, bool needed) {
    auto isOpen = [](Slot *slot) { return !slot->removed && slot->newKey.empty(); };
    auto certain = llvm::filter_to_vector(slotsAt.lookup(position), isOpen);
    if (certain.size() == 1)
      return certain[0];
    bool doubt = llvm::any_of(looseSlots, [&](Slot *slot) {
      return slot->first <= position && position <= slot->last && isOpen(slot) &&
             canBe(*slot, space.entries[position]) && (needed || !slot->state.entries().empty());
    });
    if (doubt || !certain.empty())
      TRY(refuse("the shapes do not tell which of its parameters that is",
                 space.entries[position].key));
    return nullptr;
  }

  /// Returns whether the optimizer's list of parameters changes.
  Expected<bool> follow(const KeySpace &space, const KeyChange &change) {
    reporter.line = change.line;
    // A parameter that a tied key still holds stays, and the edited one joins it.
    auto survivor = [&](size_t position) {
      return survivors.lookup_or(firstTied[position], SIZE_MAX);
    };
    bool regroups = changesCount(change) || survivor(change.inputs[0]) != SIZE_MAX;
    if (change.outputs.empty() && survivor(change.inputs[0]) != SIZE_MAX &&
        (holdsParameters || firstTied[change.inputs[0]] == survivor(change.inputs[0])))
      return false;
    SmallVector<Slot *> inputs;
    for (size_t position : change.inputs)
      inputs.push_back(TRY(slotOf(space, firstTied[position], regroups)));
    const KeyEntry &entry = space.entries[change.inputs[0]];
    if (llvm::all_of(inputs, [](Slot *slot) { return !slot; }))
      return false;
    if (llvm::any_of(inputs, [&](Slot *slot) {
          return !slot || !inputs[0] || slot->group != inputs[0]->group;
        })) {
      TRY(refuse("the parts are not all in one of its groups", entry.key));
      return false;
    }
    if (change.spoilsMoments && !what.holdsCopies) {
      if (auto padding = TRY(asPadding(reporter.workspace, space, change, *inputs[0])))
        return follow(space, *padding);
      TRY(dropState(entry.key));
    }
    if (!obstacle.empty())
      TRY(refuse(obstacle, entry.key));
    if (goesByOrder() && (!byName || regroups) && (regroups || !change.spoilsMoments))
      reporter.say(
          byName ? Severity::Note : Severity::Warning,
          what.name + " is taken to be in the order of the keys, before and after the edit", owner);
    reporter.workspace.report.portedOptimizers.insert(owner);
    SmallVector<Table> states = TRY(editStates(space, change, inputs));
    if (!regroups) {
      if (inputs[0]->state)
        inputs[0]->state.node()->fillLike(*states[0].node());
      return false;
    }
    const Slot model = *inputs[0];
    auto moveTo = [&](Slot &slot, size_t from, StringRef key) {
      slot.newKey = key;
      StringRef old = space.entries[firstTied[from]].key;
      return renameSlot(graph, slot, old, key)
                 ? Error::success()
                 : refuse("the new key does not tell its new name there", old);
    };
    for (auto [slot, position] : llvm::zip(inputs, change.inputs)) {
      slot->removed = survivor(position) == SIZE_MAX;
      if (!slot->removed)
        TRY(moveTo(*slot, position, space.entries[survivor(position)].key));
    }
    for (auto [output, state] : llvm::zip(change.outputs, states)) {
      slots.push_back({model.group, holdsParameters ? output.value : model.id,
                       model.state ? state : Table(), model.listedName});
      TRY(moveTo(slots.back(), change.inputs[0], output.key));
    }
    return true;
  }

  /// All of it goes, since some optimizers cannot load state for only some of their parameters.
  Error dropState(StringRef key) {
    if (optimizer.state.entries().empty())
      return Error::success();
    Report &report = reporter.workspace.report;
    report.refuse(losses::optimizerState,
                  formatted("{0} gives {1} new values, which this optimizer's moments do not "
                            "describe, so it would have to start without its state",
                            reporter.pass, quote(key)),
                  owner);
    TRY(report.outcome());
    optimizer.state.assign({});
    for (Slot &slot : slots)
      slot.state = Table();
    return Error::success();
  }

  Expected<SmallVector<Table>> editStates(const KeySpace &space, const KeyChange &change,
                                          ArrayRef<Slot *> inputs) {
    SmallVector<Table> states;
    while (states.size() < change.outputs.size())
      states.push_back(Table::of(graph.node<Dict>()));
    StringRef key = space.entries[change.inputs[0]].key;
    for (Entry field : states.empty() ? Table().entries() : inputs[0]->state.entries()) {
      SmallVector<Tensor *> moments;
      for (auto [slot, position] : llvm::zip(inputs, change.inputs)) {
        Value *own = slot->state.get(field.key);
        if (own && isMoment({field.key, own}) &&
            tensorOf(own)->shape == tensorOf(space.entries[position].value)->shape)
          moments.push_back(tensorOf(own));
        else if (!own || !TRY(isSameScalar(own, field.value)))
          TRY(refuse(describe(field.key) +
                         " has another shape than its parameter, or differs between the parts",
                     key));
      }
      auto edited =
          moments.size() == inputs.size() ? TRY(change.edit(moments)) : SmallVector<Tensor *, 3>();
      for (auto [index, state] : llvm::enumerate(states))
        state.add(field.key, edited.empty() ? separate(field.value) : edited[index]);
      if (!edited.empty())
        reporter.change(what.possessive + Step{.key = field.key}.str() + " followed its parameter",
                        owner);
    }
    return states;
  }

  Expected<bool> isSameScalar(Value *a, Value *b) {
    if (!tensorOf(a) || !tensorOf(b))
      return isa<Node>(a) ? false : equal(a, b);
    return tensorOf(a)->elementCount() == 1 && tensorOf(b)->elementCount() == 1 &&
           equal(TRY(numbersOf(graph, *tensorOf(a)))[0], TRY(numbersOf(graph, *tensorOf(b)))[0]);
  }

  /// A step count is incremented in place, so each parameter needs its own.
  Value *separate(Value *value) {
    auto *tensor = dyn_cast<Tensor>(value);
    if (!tensor || !tensor->storage())
      return value;
    Tensor *copy = graph.clone(*tensor);
    copy->operands[0] = graph.clone(*tensor->storage());
    return copy;
  }

  void rebuild(const SpaceEdit &edit) {
    llvm::StringMap<size_t> ranks;
    for (auto [rank, key] : llvm::enumerate(edit.order))
      ranks[key] = rank;
    auto rank = [&](const Slot &slot) {
      bool known = slot.first < edit.space->entries.size();
      return std::pair(slot.group, ranks.lookup(!slot.newKey.empty() ? slot.newKey
                                                : known ? edit.space->entries[slot.first].key
                                                        : ""));
    };
    llvm::erase_if(slots, [](const Slot &slot) { return slot.removed; });
    llvm::stable_sort(slots, [&](const Slot &a, const Slot &b) { return rank(a) < rank(b); });

    assignSlots(graph, optimizer, slots);
  }

  static constexpr StringRef outOfOrder =
      "the names that it lists are not in the order of the keys";

  PassReporter &reporter;
  Graph &graph;
  Node *owner;
  OptimizerView optimizer;
  StateKind what;
  Slots slots;
  bool holdsParameters, byName = false;
  ShapeAligner aligner{reporter.workspace};
  /// Why no edit of its parameters can be followed, if so.
  StringRef obstacle;
  /// For each entry of the space being followed: the first that is tied to it, or itself.
  std::vector<size_t> firstTied;
  /// From such a first entry to the first of its tie that the statement leaves alone.
  llvm::DenseMap<size_t, size_t> survivors;
  /// The slots whose entry there is known, and those that can be any of several.
  llvm::DenseMap<size_t, SmallVector<Slot *, 1>> slotsAt;
  SmallVector<Slot *, 1> looseSlots;
  llvm::DenseSet<Value *> followed;
};

/// A list of copies is like an optimizer with one group, and one moment for each parameter.
Error followInList(PassReporter &reporter, const Average &average, ArrayRef<SpaceEdit> edits) {
  Graph &graph = reporter.workspace.graph;
  auto table = [&] { return Table::of(graph.node<Dict>()); };
  OptimizerView posing{table(), {table()}};
  posing.groups[0].add(graph.text("params"), graph.none());
  SmallVector<Value *> copies = listedCopies(average), edited;
  assignSlots(graph, posing, slotsOf(graph, average));
  TRY(OptimizerEditor(reporter, average.owner, posing, movingAverage).run(edits));
  for (const Slot &slot : slotsOf(posing))
    edited.push_back(slot.state.get(average.name));
  if (edited != copies)
    average.table.set(graph.text(average.name), isa<Tuple>(average.copies())
                                                    ? static_cast<Node *>(graph.tuple(edited))
                                                    : graph.list(edited));
  return Error::success();
}

} // namespace

Error followInTrainingState(PassReporter &reporter, ArrayRef<SpaceEdit> edits) {
  if (llvm::all_of(edits, [](const SpaceEdit &edit) { return edit.changes.empty(); }))
    return Error::success();
  if (reporter.workspace.hearKeyEdit)
    llvm::for_each(edits, reporter.workspace.hearKeyEdit);
  TRY(checkFlatOptimizers(reporter, edits));
  for (auto subjects = reporter.workspace.graph.subjects(); Node *node : subjects->optimizers)
    if (auto optimizer = OptimizerView::of(node)) {
      TRY(followRenaming(reporter, node, *optimizer, edits));
      TRY(OptimizerEditor(reporter, node, std::move(*optimizer), optimizersState).run(edits));
    }
  for (const Average &average : findAverages(reporter.workspace))
    TRY((listedCopies(average).empty() ? checkAverageByName : followInList)(reporter, average,
                                                                            edits));
  return Error::success();
}

} // namespace ckpt
