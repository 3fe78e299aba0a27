#include "Rules/Subjects.h"

#include "IR/Walk.h"

namespace ckpt {

Subjects::Subjects(Graph &graph) {
  SideTable<bool> isPart;
  auto markPart = [&](Table table) {
    if (table)
      isPart[table.node()] = true;
  };
  walk(graph, [&](Node &node) {
    bool isEmptyTable = node.mutations.empty() && Table::of(&node);
    if (!isa<Dict, Object>(node) || isEmptyTable || isPart.lookup(&node))
      return;
    markPart(Table::attributesOf(&node));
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
      for (Mutation &entry : optimizer->state.entries())
        markPart(Table::of(entry.value));
    } else if (auto view = StateDictView::of(&node)) {
      stateDicts.push_back(&node);
      markPart(view->metadata);
    }
  });
}

std::vector<Node *> Subjects::allModules() const {
  std::vector<Node *> modules;
  for (const auto &entry : byClass)
    llvm::append_range(modules, entry.second.modules);
  return modules;
}

bool holdsSubjects(Value *value) {
  bool found = false;
  if (isa_and_present<Node>(value) && (!cast<Node>(value)->mutations.empty() || isa<Tuple>(value)))
    forEachEdge(*cast<Node>(value), [&](Value *edge) {
      found |= isa<Object, Dict, List, Tuple>(edge) || (Table::of(value) && isTensorLike(edge));
    });
  return found;
}

} // namespace ckpt
