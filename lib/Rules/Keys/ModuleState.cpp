#include "Rules/Keys/ModuleState.h"

#include "IR/Paths.h"
#include "Rules/Functions/Operators.h"
#include "Support/Errors.h"

namespace ckpt {

Error forEachDescendant(Value *root, function_ref<Error(StringRef, Value *)> visit) {
  // Ends a module that is its own descendant, and sharing that multiplies without bound.
  constexpr uint64_t mostPathBytes = 1 << 27;
  uint64_t pathBytes = 0;
  std::vector<std::pair<std::string, Value *>> pending{{"", root}};
  while (!pending.empty()) {
    auto [path, value] = std::move(pending.back());
    pending.pop_back();
    TRY(visit(path, value));
    auto module = ModuleView::of(value);
    Table children = module ? module->children : Table();
    for (Entry entry : llvm::reverse(children.entries()))
      if (!isa<None>(entry.value))
        pathBytes += pending.emplace_back(joinPath(path, Step{.key = entry.key}.str()), entry.value)
                         .first.size() +
                     sizeof pending[0];
    if (pathBytes > mostPathBytes)
      return fail("the module contains itself, or its tree of children is beyond the limit");
  }
  return Error::success();
}

Error notAModule(StringRef path, Value *child) {
  return fail("the child {0} is {1}, whose parameters cannot be found", path, describe(child));
}

Error forEachModule(const ModuleView &root,
                    function_ref<void(StringRef, const ModuleView &)> visit) {
  return forEachDescendant(root.object, [&](StringRef path, Value *value) -> Error {
    auto module = ModuleView::of(value);
    if (!module)
      return notAModule(path, value);
    visit(path, *module);
    return Error::success();
  });
}

void forEachState(const ModuleView &module, function_ref<void(Table, Entry)> visit) {
  auto *transient = dyn_cast_if_present<Set>(module.attributes.get("_non_persistent_buffers_set"));
  SmallVector<Value *> leftOut = transient ? iterate(transient) : SmallVector<Value *>();
  for (Table table : {module.parameters, module.buffers})
    for (Entry entry : table.entries())
      if (!isa<None>(entry.value) &&
          llvm::none_of(leftOut, [&](Value *name) { return equal(name, entry.key); }))
        visit(table, entry);
}

std::vector<ModuleView> outermostModules(ArrayRef<Node *> all) {
  std::vector<ModuleView> modules;
  SideTable<bool> isChild;
  for (Node *node : all)
    if (auto module = ModuleView::of(node))
      for (Entry entry : modules.emplace_back(*module).children.entries())
        isChild[entry.value] = true;
  llvm::erase_if(modules, [&](const ModuleView &module) { return isChild[module.object]; });
  return modules;
}

} // namespace ckpt
