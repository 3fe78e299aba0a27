#include "Rules/Optimizers/Slots.h"

#include "IR/Paths.h"
#include "Support/Text.h"

#include <map>

namespace ckpt {

Slots slotsOf(const OptimizerView &optimizer) {
  auto identity = [](Value *id) {
    return std::tuple(isa<Int, String>(id) ? nullptr : id, intOf(id), textOf(id));
  };
  std::map<decltype(identity(nullptr)), Table> states;
  for (Entry entry : optimizer.state.entries())
    states[identity(entry.key)] = Table::of(entry.value);
  Slots slots;
  for (auto [number, group] : llvm::enumerate(optimizer.groups)) {
    auto ids = elementsOf(group.get("params")).value_or(SmallVector<Value *>());
    auto names = elementsOf(group.get("param_names")).value_or(SmallVector<Value *>());
    names.resize(ids.size());
    for (auto [id, name] : llvm::zip(ids, names))
      slots.push_back({number, id, states[identity(id)], textOf(name).value_or("")});
  }
  return slots;
}

void assignSlots(Graph &graph, const OptimizerView &optimizer, const Slots &slots) {
  SmallVector<List *> members, names;
  for (Table group : optimizer.groups) {
    group.set(graph.text("params"), members.emplace_back(graph.list({})));
    names.push_back(graph.list({}));
    if (group.get("param_names"))
      group.set(graph.text("param_names"), names.back());
  }
  std::vector<std::pair<Value *, Value *>> states;
  for (auto [number, slot] : llvm::enumerate(slots)) {
    Value *id = isa<Int>(slot.id) ? graph.integer(static_cast<int64_t>(number)) : slot.id;
    members[slot.group]->append(id);
    names[slot.group]->append(graph.text(slot.listedName));
    if (slot.state)
      states.emplace_back(id, slot.state.node());
  }
  optimizer.state.assign(states);
}

void emptyOptimizers(Graph &graph) {
  for (auto subjects = graph.subjects(); Node *node : subjects->optimizers)
    if (auto optimizer = OptimizerView::of(node))
      assignSlots(graph, *optimizer, {});
}

bool isMoment(Entry entry) { return tensorOf(entry.value) && textOf(entry.key) != "step"; }

std::optional<ArrayRef<int64_t>> shapeOf(const Slot &slot) {
  std::optional<ArrayRef<int64_t>> shape;
  for (Entry entry : slot.state.entries()) {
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

std::vector<FlatEntry> flatEntriesOf(const KeySpace &space) {
  constexpr StringRef groups = "param_groups.", state = "state.";
  llvm::StringSet<> outer;
  for (const KeyEntry &entry : space.entries)
    if (size_t at = StringRef(entry.key).find(groups); at != StringRef::npos)
      outer.insert(StringRef(entry.key).take_front(at));
  std::vector<FlatEntry> found;
  if (outer.empty())
    return found;
  for (auto [position, entry] : llvm::enumerate(space.entries))
    for (StringRef key = entry.key; StringRef section : {groups, state})
      if (size_t at = key.find(section);
          at != StringRef::npos && outer.contains(key.take_front(at))) {
        auto [name, field] = splitKey(key.drop_front(at + section.size()));
        found.push_back({position, key.take_front(at + section.size()), name, field});
      }
  return found;
}

std::string cannotFollow(const StateKind &what, StringRef key, StringRef why) {
  return formatted("{0} cannot follow the edit{1}: {2}; to leave it behind, use --pass=select or "
                   "drop it",
                   what.name, key.empty() ? "" : " of " + quote(key), why);
}

} // namespace ckpt
