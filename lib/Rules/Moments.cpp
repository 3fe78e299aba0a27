#include "Rules/Moments.h"

#include "IR/Paths.h"
#include "Rules/Aliasing.h"
#include "Rules/Averages.h"
#include "Rules/StateByName.h"
#include "Rules/StateByShape.h"
#include "Support/Text.h"
#include "Torch/Numbers.h"

#include "llvm/ADT/SmallVectorExtras.h"

#include <set>

namespace ckpt {
namespace {

bool changesCount(const KeyChange &change) {
  return !change.adds && (change.inputs.size() != 1 || change.outputs.size() != 1);
}

/// Follows the edits of one statement in one optimizer, or in an average that poses as one.
class Follower {
public:
  Follower(Voice &voice, Node *owner, OptimizerView optimizer, StringRef what)
      : voice(voice), graph(voice.workspace.graph), owner(owner), optimizer(std::move(optimizer)),
        what(what), slots(slotsOf(this->optimizer)),
        holdsParameters(llvm::any_of(slots, [](const Slot &slot) { return isa<Node>(slot.id); })) {
    if (poolsState())
      obstacle = "it keeps one state for all its parameters";
    // The oldest releases key the state of an optimizer saved whole by address.
    if (holdsParameters && llvm::any_of(this->optimizer.state.entries(),
                                        [](const Mutation &entry) { return isa<Int>(entry.key); }))
      obstacle = "its state does not say which parameter it is for";
  }

  Error run(ArrayRef<SpaceEdit> edits) {
    if (holdsParameters)
      return runByIdentity(edits);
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
    return changesCount(change) || (change.edit && (!change.keepsLayout || what == movingAverage));
  }

  /// A new parameter would shift those after it, and a key does not say if it is one.
  Error checkAdditions(ArrayRef<SpaceEdit> edits) {
    for (const SpaceEdit &edit : edits)
      for (const KeyChange &change : edit.changes)
        if (change.adds && !slots.empty() && aligner.canLearn(*edit.space, change.outputs[0]) &&
            aligner.align(slots, *edit.space))
          return refuse("it has no place for a new parameter", change.outputs[0].key);
    return Error::success();
  }

  Error runByName(ArrayRef<std::pair<const SpaceEdit *, NameFit>> fits) {
    auto touchedSlots = [&](const SpaceEdit &edit, const NameFit &fit) {
      llvm::DenseSet<size_t> positions(llvm::from_range, touched(edit));
      return llvm::map_to_vector(fit, [&](size_t at) { return positions.contains(at); });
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
      for (size_t position : touched(edit))
        if (const KeyEntry &entry = edit.space->entries[position];
            tensorOf(entry.value) && strays.contains(viewOf(*tensorOf(entry.value))))
          return refuse("it holds the parameter itself, and the model is not in the file",
                        entry.key);
    return Error::success();
  }

  Error followAll(const SpaceEdit &edit) {
    const KeySpace &space = *edit.space;
    twins.clear();
    survivors.clear();
    std::map<View, size_t> byView;
    llvm::DenseMap<Value *, size_t> byIdentity;
    for (auto [position, entry] : llvm::enumerate(space.entries)) {
      Tensor *tensor = tensorOf(entry.value);
      twins.push_back(!holdsParameters && tensor && tensor->storage()
                          ? byView.try_emplace(viewOf(*tensor), position).first->second
                          : byIdentity.try_emplace(entry.value, position).first->second);
    }
    if (byName)
      for (Slot &slot : slots)
        slot.first = slot.last = twins[slot.first];
    for (size_t position : edit.untouched())
      survivors.try_emplace(twins[position], position);
    bool regroup = false;
    llvm::DenseSet<size_t> done;
    for (const KeyChange &change : edit.changes)
      if (matters(change) && done.insert(twins[change.inputs[0]]).second &&
          (!holdsParameters || followed.insert(space.entries[change.inputs[0]].value).second))
        regroup |= TRY(follow(space, change));
    if (regroup)
      rebuild(edit);
    return Error::success();
  }

  SmallVector<size_t> touched(const SpaceEdit &edit) const {
    SmallVector<size_t> positions;
    for (const KeyChange &change : edit.changes)
      if (matters(change))
        positions.append(change.inputs);
    return positions;
  }

  /// By their ranks among those entries that can be parameters.
  SmallVector<size_t> touchedParameters(const SpaceEdit &edit) const {
    llvm::DenseSet<size_t> positions(llvm::from_range, touched(edit));
    SmallVector<size_t> ranks;
    for (auto [rank, position] : llvm::enumerate(aligner.candidates(*edit.space)))
      if (positions.contains(position))
        ranks.push_back(rank);
    return ranks;
  }

  Error refuse(StringRef why, StringRef key) {
    return voice.refuse(cannotFollow(what, key, why), owner);
  }

  /// State in the shape of no parameter, as L-BFGS keeps, may be about any of them.
  Error checkUnaligned(ArrayRef<SpaceEdit> edits) {
    std::set<std::vector<int64_t>> shapes;
    for (const SpaceEdit &edit : edits)
      for (const KeyEntry &entry : edit.space->entries)
        if (Tensor *tensor = tensorOf(entry.value))
          shapes.insert(tensor->shape.vec());
    for (const SpaceEdit &edit : edits) {
      std::vector<size_t> open = aligner.candidates(*edit.space);
      for (const KeyChange &change : edit.changes)
        for (size_t position : matters(change) ? change.inputs : ArrayRef<size_t>()) {
          const KeyEntry &entry = edit.space->entries[position];
          // A parameter without moments still has its place in the list.
          auto mayConcern = [&](const Slot &slot) {
            return (changesCount(change) || llvm::any_of(slot.state.entries(), isMoment)) &&
                   (canBe(slot, entry) ||
                    !shapes.contains(shapeOf(slot).value_or(ArrayRef<int64_t>()).vec()));
          };
          if (llvm::binary_search(open, position) && llvm::any_of(slots, mayConcern))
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
      return parameter && llvm::any_of(slot.state.entries(), [&](const Mutation &entry) {
               return isMoment(entry) &&
                      tensorOf(entry.value)->elementCount() > parameter->elementCount();
             });
    });
  }

  /// The slot of an entry, or null if the optimizer does not have it.
  Expected<Slot *> slotOf(const KeySpace &space, size_t position, bool needed) {
    bool doubt = false;
    SmallVector<Slot *> certain;
    for (Slot &slot : slots) {
      if (slot.removed || !slot.newKey.empty() || position < slot.first || position > slot.last)
        continue;
      if (slot.first == slot.last)
        certain.push_back(&slot);
      else
        doubt |= canBe(slot, space.entries[position]) && (needed || !slot.state.entries().empty());
    }
    if (certain.size() == 1)
      return certain[0];
    if (doubt || !certain.empty())
      TRY(refuse("the shapes do not tell which of its parameters that is",
                 space.entries[position].key));
    return nullptr;
  }

  /// Returns whether the optimizer's list of parameters changes.
  Expected<bool> follow(const KeySpace &space, const KeyChange &change) {
    // A parameter that a tied key still holds stays, and the edited one joins it.
    auto survivor = [&](size_t position) { return survivors.lookup_or(twins[position], SIZE_MAX); };
    bool regroups = changesCount(change) || survivor(change.inputs[0]) != SIZE_MAX;
    if (change.outputs.empty() && survivor(change.inputs[0]) != SIZE_MAX &&
        (holdsParameters || twins[change.inputs[0]] == survivor(change.inputs[0])))
      return false;
    SmallVector<Slot *> inputs;
    for (size_t position : change.inputs)
      inputs.push_back(TRY(slotOf(space, twins[position], regroups)));
    const KeyEntry &entry = space.entries[change.inputs[0]];
    if (llvm::all_of(inputs, [](Slot *slot) { return !slot; }))
      return false;
    if (llvm::any_of(inputs, [&](Slot *slot) {
          return !slot || !inputs[0] || slot->group != inputs[0]->group;
        })) {
      TRY(refuse("the parts are not all in one of its groups", entry.key));
      return false;
    }
    if (!obstacle.empty())
      TRY(refuse(obstacle, entry.key));
    if (goesByOrder() && (!byName || regroups))
      voice.say(byName ? Severity::Note : Severity::Warning,
                what + " is taken to be in the order of the keys, before and after the edit",
                owner);
    voice.workspace.report.portedOptimizers.insert(owner);
    SmallVector<Table> states = TRY(editStates(space, change, inputs));
    if (!regroups) {
      if (inputs[0]->state)
        inputs[0]->state.node()->mutations = states[0].node()->mutations;
      return false;
    }
    const Slot model = *inputs[0];
    auto moveTo = [&](Slot &slot, size_t from, StringRef key) {
      slot.newKey = key;
      StringRef old = space.entries[twins[from]].key;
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

  Expected<SmallVector<Table>> editStates(const KeySpace &space, const KeyChange &change,
                                          ArrayRef<Slot *> inputs) {
    SmallVector<Table> states;
    while (states.size() < change.outputs.size())
      states.push_back(Table::of(graph.node<Dict>()));
    StringRef key = space.entries[change.inputs[0]].key;
    for (Mutation &field : states.empty() ? Table().entries() : inputs[0]->state.entries()) {
      SmallVector<Tensor *> moments;
      for (auto [slot, position] : llvm::zip(inputs, change.inputs)) {
        Mutation *own = slot->state.find(field.key);
        if (own && isMoment(*own) &&
            tensorOf(own->value)->shape == tensorOf(space.entries[position].value)->shape)
          moments.push_back(tensorOf(own->value));
        else if (!own || !TRY(isSameScalar(own->value, field.value)))
          TRY(refuse(describe(field.key) +
                         " has another shape than its parameter, or differs between the parts",
                     key));
      }
      auto edited =
          moments.size() == inputs.size() ? TRY(change.edit(moments)) : SmallVector<Tensor *, 3>();
      for (auto [index, state] : llvm::enumerate(states))
        state.add(field.key, edited.empty() ? separate(field.value) : edited[index]);
      if (!edited.empty())
        voice.change(whose() + Step{.key = field.key}.str() + " followed its parameter", owner);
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
    voice.change(whose() + "list of parameters followed the keys", owner);
  }

  std::string whose() const {
    return what == movingAverage ? "the average's " : "the optimizer's ";
  }

  static constexpr StringRef outOfOrder =
      "the names that it lists are not in the order of the keys";

  Voice &voice;
  Graph &graph;
  Node *owner;
  OptimizerView optimizer;
  StringRef what;
  Slots slots;
  bool holdsParameters, byName = false;
  ShapeAligner aligner{voice.workspace.profiles};
  /// Why no edit of its parameters can be followed, if so.
  StringRef obstacle;
  /// For each entry of the space being followed: the first that is tied to it, or itself.
  std::vector<size_t> twins;
  /// From such a first entry to the first of its tie that the statement leaves alone.
  llvm::DenseMap<size_t, size_t> survivors;
  llvm::DenseSet<Value *> followed;
};

/// A list of copies is like an optimizer with one group, and one moment for each parameter.
Error followInList(Voice &voice, const Average &average, ArrayRef<SpaceEdit> edits) {
  Graph &graph = voice.workspace.graph;
  auto table = [&] { return Table::of(graph.node<Dict>()); };
  OptimizerView posing{table(), {table()}};
  posing.groups[0].add(graph.text("params"), graph.none());
  SmallVector<Value *> copies = listedCopies(average), edited;
  assignSlots(graph, posing, slotsOf(graph, average));
  TRY(Follower(voice, average.owner, posing, movingAverage).run(edits));
  for (const Slot &slot : slotsOf(posing))
    edited.push_back(slot.state.get(average.name));
  if (edited != copies)
    average.copies() = isa<Tuple>(average.copies()) ? static_cast<Node *>(graph.tuple(edited))
                                                    : graph.list(edited);
  return Error::success();
}

} // namespace

Error followInTrainingState(Voice &voice, ArrayRef<SpaceEdit> edits) {
  if (llvm::all_of(edits, [](const SpaceEdit &edit) { return edit.changes.empty(); }))
    return Error::success();
  TRY(checkFlatOptimizers(voice, edits));
  for (auto subjects = voice.workspace.subjects(); Node *node : subjects->optimizers)
    if (auto optimizer = OptimizerView::of(node)) {
      TRY(followRenaming(voice, node, *optimizer, edits));
      TRY(Follower(voice, node, std::move(*optimizer), optimizersState).run(edits));
    }
  for (const Average &average : findAverages(voice.workspace))
    TRY((listedCopies(average).empty() ? checkAverageByName : followInList)(voice, average, edits));
  return Error::success();
}

} // namespace ckpt
