#include "IR/Subjects.h"

namespace ckpt {
namespace {

/// The dicts that hold an object's `__slots__`, and the attributes of a tensor that wraps others.
/// The shard of a DTensor lies in one, and must not pass for a weight.
ArrayRef<Value *> otherAttributesOf(Object &object) {
  if (auto composite = CompositeView::of(&object); composite && composite->attributes) {
    auto *parts = dyn_cast<Tuple>(composite->attributes);
    return parts ? parts->operands : object.arguments().take_back();
  }
  ArrayRef<Value *> state = stateOf(object);
  return state.size() == 2 && isa<None>(state[0]) ? state : ArrayRef<Value *>();
}

} // namespace

Subjects::Subjects(Graph &graph) {
  auto markPart = [&](Table table) {
    if (table)
      isPart[table.node()] = true;
  };
  walk(
      graph,
      [&](Node &node) {
        if (isTensorLike(&node))
          tensors.push_back(&node);
        else if (auto *storage = dyn_cast<Storage>(&node))
          storages.push_back(storage);
        else if (auto *save = dyn_cast<Archive>(&node))
          saves.push_back(save);
        if (!isa<Dict, Object>(node))
          return;
        if ((node.isEmpty() && Table::of(&node)) || isPart.lookup(&node)) {
          // These are no dicts to match, but a class of their own makes them objects.
          if (classOf(&node) && !isOrderedDict(&node))
            byClass[classOf(&node)].others.push_back(&node);
          return;
        }
        markPart(Table::attributesOf(&node));
        if (auto *object = dyn_cast<Object>(&node))
          for (Value *attributes : otherAttributesOf(*object))
            markPart(Table::of(dyn_cast<Dict>(attributes)));
        auto module = ModuleView::of(&node);
        if (Global *name = classOf(&node))
          (module ? byClass[name].modules : byClass[name].others).push_back(&node);
        if (Table::of(&node))
          dicts.push_back(&node);
        if (module) {
          llvm::for_each(module->tables(), markPart);
        } else if (auto optimizer = OptimizerView::of(&node)) {
          optimizers.push_back(&node);
          llvm::for_each(optimizer->groups, markPart);
          for (Entry entry : optimizer->state.entries())
            markPart(Table::of(entry.value));
        } else if (auto view = StateDictView::of(&node)) {
          stateDicts.push_back(&node);
          isStateDict[&node] = true;
          markPart(view->metadata);
        }
      },
      Immediates::Skip);
}

std::shared_ptr<const Subjects> Graph::subjects() {
  llvm::sort(tablesWithNewTensors);
  tablesWithNewTensors.erase(llvm::unique(tablesWithNewTensors), tablesWithNewTensors.end());
  for (Node *table : std::exchange(tablesWithNewTensors, {}))
    isIndexStale =
        isIndexStale || (!index->isPart.lookup(table) &&
                         StateDictView::of(table).has_value() != index->isStateDict.lookup(table));
  if (std::exchange(isIndexStale, false)) {
    index = std::make_shared<Subjects>(*this);
    watchedIds = nextId;
    mayHaveOtherTensors = false;
  }
  return index;
}

std::vector<Node *> Subjects::allModules() const {
  std::vector<Node *> modules;
  for (const auto &entry : byClass)
    llvm::append_range(modules, entry.second.modules);
  return modules;
}

} // namespace ckpt
