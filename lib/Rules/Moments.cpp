#include "Rules/Moments.h"

#include "IR/Paths.h"
#include "Rules/Aliasing.h"
#include "Support/Text.h"
#include "Torch/Numbers.h"

#include <deque>
#include <set>

namespace ckpt {
namespace {

using Shape = ArrayRef<int64_t>;

/// One parameter of an optimizer.
struct Slot {
  size_t group;
  Value *id; ///< The parameter itself, or its number.
  Table state;
  /// The first and last entries of the space that it can be.
  size_t first = 0, last = 0;
  std::string newKey;
  bool removed = false;
};

bool isMoment(const Mutation &entry) {
  return tensorOf(entry.value) && textOf(entry.key) != "step";
}

/// The shape that a slot's moments agree on, if they have dimensions.
std::optional<Shape> shapeOf(const Slot &slot) {
  std::optional<Shape> shape;
  for (Mutation &entry : slot.state.entries()) {
    if (!isMoment(entry) || tensorOf(entry.value)->shape.empty())
      continue;
    if (shape && *shape != tensorOf(entry.value)->shape)
      return std::nullopt;
    shape = tensorOf(entry.value)->shape;
  }
  return shape;
}

bool canBe(const Slot &slot, const KeyEntry &entry) {
  Tensor *tensor = tensorOf(entry.value);
  return tensor && shapeOf(slot).value_or(tensor->shape) == tensor->shape;
}

bool changesCount(const KeyChange &change) {
  return !change.adds && (change.inputs.size() != 1 || change.outputs.size() != 1);
}
bool matters(const KeyChange &change) { return change.edit || changesCount(change); }

class Follower {
public:
  Follower(Voice &voice, Node *owner, OptimizerView optimizer)
      : voice(voice), graph(voice.workspace.graph), owner(owner), optimizer(std::move(optimizer)) {
    std::map<std::pair<Value *, int64_t>, Table> states;
    auto identity = [](Value *id) {
      return std::pair(isa<Int>(id) ? nullptr : id, intOf(id).value_or(0));
    };
    for (Mutation &entry : this->optimizer.state.entries())
      states[identity(entry.key)] = Table::of(entry.value);
    for (auto [index, group] : llvm::enumerate(this->optimizer.groups))
      for (Value *id : elementsOf(group.get("params")).value_or(SmallVector<Value *>()))
        slots.push_back({index, id, states[identity(id)]});
    positional = llvm::all_of(slots, [](const Slot &slot) { return isa<Int>(slot.id); });
    if (poolsState())
      obstacle = "it keeps one state for all its parameters";
    // The oldest releases key the state of an optimizer saved whole by address.
    for (const Slot &slot : slots)
      states.erase(identity(slot.id));
    if (!positional && llvm::any_of(states, [](const auto &entry) { return !entry.first.first; }))
      obstacle = "its state does not say which parameter it is for";
  }

  Error run(ArrayRef<SpaceEdit> edits) {
    return positional ? runByShape(edits) : runByIdentity(edits);
  }

private:
  Error runByShape(ArrayRef<SpaceEdit> edits) {
    const SpaceEdit *chosen = nullptr;
    bool disputed = false;
    for (const SpaceEdit &edit : edits) {
      if (!alignByShape(*edit.space))
        continue;
      disputed |= chosen && touched(*chosen) != touched(edit);
      chosen = chosen && !touched(*chosen).empty() ? chosen : &edit;
    }
    if (!chosen)
      return checkUnaligned(edits);
    if (disputed)
      return refuse("it fits several state dicts, which the rule does not edit alike", "");
    alignByShape(*chosen->space);
    if (namesDisagree(*chosen->space))
      obstacle = "the names that it lists are not in the order of the keys";
    return followAll(*chosen);
  }

  bool namesDisagree(const KeySpace &space) const {
    auto slot = slots.begin();
    for (Table group : optimizer.groups) {
      auto names = elementsOf(group.get("param_names")).value_or(SmallVector<Value *>());
      for (size_t index = 0;
           slot != slots.end() && optimizer.groups[slot->group].node() == group.node();
           ++slot, ++index)
        if (auto at =
                index < names.size() ? space.find(textOf(names[index]).value_or("")) : std::nullopt;
            at && (*at < slot->first || *at > slot->last))
          return true;
    }
    return false;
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
      twins.push_back(positional && tensor && tensor->storage()
                          ? byView.try_emplace(viewOf(*tensor), position).first->second
                          : byIdentity.try_emplace(entry.value, position).first->second);
    }
    for (size_t position : edit.untouched())
      survivors.try_emplace(twins[position], position);
    bool regroup = false;
    llvm::DenseSet<size_t> done;
    for (const KeyChange &change : edit.changes)
      if (matters(change) && done.insert(twins[change.inputs[0]]).second &&
          (positional || followed.insert(space.entries[change.inputs[0]].value).second))
        regroup |= TRY(follow(space, change));
    return regroup ? rebuild(edit) : Error::success();
  }

  static SmallVector<size_t> touched(const SpaceEdit &edit) {
    SmallVector<size_t> positions;
    for (const KeyChange &change : edit.changes)
      if (matters(change))
        positions.append(change.inputs);
    return positions;
  }

  Error refuse(StringRef why, StringRef key) {
    return voice.refuse(
        formatted("this optimizer's state cannot follow the edit{0}: {1}; to leave it behind, "
                  "use --pass=select or drop it",
                  key.empty() ? "" : " of " + quote(key), why),
        owner);
  }

  /// The entries that can be parameters: tied ones count once, and torch's own buffers not at all.
  std::vector<size_t> candidates(const KeySpace &space) {
    llvm::StringSet<> buffers;
    for (const fb::Class *facts : voice.workspace.profiles.all().back().classes())
      for (const flatbuffers::String *name : *facts->buffers())
        buffers.insert(str(name));
    // A loss keeps its class weights in a buffer of this name.
    buffers.erase("weight");
    std::vector<size_t> found;
    llvm::DenseSet<std::pair<Storage *, int64_t>> seen;
    for (auto [position, entry] : llvm::enumerate(space.entries)) {
      Tensor *tensor = tensorOf(entry.value);
      bool learns =
          tensor &&
          (tensor->dtype->isFloat() || tensor->dtype->category == DType::Category::Complex) &&
          (space.isModule() ? isa<Variable>(entry.value)
                            : !buffers.contains(splitKey(entry.key).second));
      if (learns && seen.insert({tensor->storage(), tensor->offset}).second)
        found.push_back(position);
    }
    return found;
  }

  /// Finds the range of entries that each slot can be; false if the space is not this optimizer's.
  bool alignByShape(const KeySpace &space) {
    std::vector<size_t> open = candidates(space);
    auto sweep = [&](auto &&order, auto &&entries, size_t Slot::*bound) {
      auto next = entries.begin();
      std::optional<size_t> group;
      for (Slot &slot : order) {
        if (std::exchange(group, slot.group) != slot.group)
          next = entries.begin();
        next = std::find_if(next, entries.end(),
                            [&](size_t at) { return canBe(slot, space.entries[at]); });
        if (next == entries.end())
          return false;
        slot.*bound = *next++;
      }
      return true;
    };
    return sweep(slots, open, &Slot::first) &&
           sweep(llvm::reverse(slots), llvm::reverse(open), &Slot::last);
  }

  /// State in the shape of no parameter, as L-BFGS keeps, may be about any of them.
  Error checkUnaligned(ArrayRef<SpaceEdit> edits) {
    std::set<std::vector<int64_t>> shapes;
    for (const SpaceEdit &edit : edits)
      for (const KeyEntry &entry : edit.space->entries)
        if (Tensor *tensor = tensorOf(entry.value))
          shapes.insert(tensor->shape.vec());
    for (const SpaceEdit &edit : edits) {
      std::vector<size_t> open = candidates(*edit.space);
      for (size_t position : touched(edit)) {
        const KeyEntry &entry = edit.space->entries[position];
        auto mayConcern = [&](const Slot &slot) {
          return llvm::any_of(slot.state.entries(), isMoment) &&
                 (canBe(slot, entry) || !shapes.contains(shapeOf(slot).value_or(Shape()).vec()));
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
        (!positional || twins[change.inputs[0]] == survivor(change.inputs[0])))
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
    if (positional)
      voice.say(Severity::Note,
                "each group of this optimizer is taken to list its parameters in the order of the "
                "keys, before and after the edit",
                owner);
    SmallVector<Table> states = TRY(editStates(space, change, inputs));
    if (!regroups) {
      if (inputs[0]->state)
        inputs[0]->state.node()->mutations = states[0].node()->mutations;
      return false;
    }
    for (auto [slot, position] : llvm::zip(inputs, change.inputs)) {
      slot->removed = survivor(position) == SIZE_MAX;
      if (!slot->removed)
        slot->newKey = space.entries[survivor(position)].key;
    }
    for (auto [output, state] : llvm::zip(change.outputs, states))
      slots.push_back(
          {inputs[0]->group, output.value, inputs[0]->state ? state : Table(), 0, 0, output.key});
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
        voice.change("the optimizer's " + Step{.key = field.key}.str() + " followed its parameter",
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

  Error rebuild(const SpaceEdit &edit) {
    if (llvm::any_of(optimizer.groups, [](Table group) { return group.get("param_names"); }))
      return refuse("it lists the names of its parameters", "");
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

    std::vector<std::pair<Value *, Value *>> states;
    SmallVector<List *> members;
    for (Table group : optimizer.groups)
      group.find("params")->value = members.emplace_back(graph.list({}));
    for (auto [number, slot] : llvm::enumerate(slots)) {
      Value *id = positional ? graph.integer(static_cast<int64_t>(number)) : slot.id;
      members[slot.group]->append(id);
      if (slot.state)
        states.emplace_back(id, slot.state.node());
    }
    optimizer.state.assign(states);
    voice.change("the optimizer's list of parameters followed the keys", owner);
    return Error::success();
  }

  Voice &voice;
  Graph &graph;
  Node *owner;
  OptimizerView optimizer;
  std::deque<Slot> slots;
  bool positional;
  /// Why no edit of its parameters can be followed, if so.
  StringRef obstacle;
  /// For each entry of the space being followed: the first that is tied to it, or itself.
  std::vector<size_t> twins;
  /// From such a first entry to the first of its tie that the statement leaves alone.
  llvm::DenseMap<size_t, size_t> survivors;
  llvm::DenseSet<Value *> followed;
};

} // namespace

std::vector<size_t> SpaceEdit::untouched() const {
  std::vector<bool> isInput(space->entries.size());
  for (const KeyChange &change : changes)
    for (size_t position : change.inputs)
      isInput[position] = !change.adds;
  std::vector<size_t> positions;
  for (size_t position = 0; position < isInput.size(); ++position)
    if (!isInput[position])
      positions.push_back(position);
  return positions;
}

Error followInOptimizers(Voice &voice, ArrayRef<SpaceEdit> edits) {
  if (llvm::none_of(edits,
                    [](const SpaceEdit &edit) { return llvm::any_of(edit.changes, matters); }))
    return Error::success();
  for (auto subjects = voice.workspace.subjects(); Node *node : subjects->optimizers)
    if (auto optimizer = OptimizerView::of(node))
      TRY(Follower(voice, node, std::move(*optimizer)).run(edits));
  return Error::success();
}

} // namespace ckpt
