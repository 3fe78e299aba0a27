// state-dict: recovers the weights of a model saved whole.
#include "Container/Script.h"
#include "IR/Paths.h"
#include "Passes/General.h"
#include "Rules/ModuleState.h"

namespace ckpt {
namespace {

/// What `detach()` gives: a tensor over the same elements.
Value *detached(Graph &graph, Value *value) {
  Tensor *tensor = tensorOf(value);
  if (!tensor)
    return isa<Variable>(value) ? cast<Variable>(value)->data() : value;
  Tensor *copy = graph.clone(*tensor);
  copy->requiresGrad = false;
  return copy;
}

/// Why the module's `state_dict()` may hold more than its tables do; empty if it does not.
std::string obstacleIn(Workspace &workspace, const ModuleView &module,
                       ArrayRef<std::string> plain) {
  for (Table hooks = Table::of(module.attributes.get("_state_dict_hooks"));
       Mutation &hook : hooks.entries())
    if (Global *name = isa<Global>(hook.value) ? cast<Global>(hook.value) : classOf(hook.value);
        !name || !name->isUnder("torch.nn"))
      return "a hook of this module changes its state dict, and cannot be run";
  if (Global *name = classOf(module.object); name && name->isUnder("torch") &&
                                             !workspace.ancestry.baseOf(*name) &&
                                             !workspace.ancestry.is(*name, plain))
    return name->fullName() +
           " may save more than its parameters and buffers, which the state dict would lack";
  return "";
}

/// A module's version is in its code, not in the file. Without `_metadata` PyTorch takes every
/// module for the oldest, and converts its keys by what they are.
Expected<Value *> stateDictOf(Voice &voice, const ModuleView &root) {
  Graph &graph = voice.workspace.graph;
  // rules/torch/plain-state.rules names this set.
  const Program &rules = *voice.workspace.programs.back();
  auto plain = rules.expand(child(*rules.findClasses("SavesPlainState"), 0));
  Object *dict = graph.orderedDict();
  TRY(forEachModule(root, [&](StringRef path, const ModuleView &module) {
    forEachState(module, [&](Table, Mutation &entry) {
      dict->setItem(graph.text(joinPath(path, Step{.key = entry.key}.str())),
                    detached(graph, entry.value));
    });
    if (std::string obstacle = obstacleIn(voice.workspace, module, plain); !obstacle.empty())
      voice.absorb(voice.refuse(obstacle, module.object), module.object);
  }));
  return dict;
}

} // namespace

Error extractStateDicts(Voice &voice) {
  Workspace &workspace = voice.workspace;
  // The subjects of rules have named classes, which a module from dill or cloudpickle may lack.
  std::vector<ModuleView> models = outermostModules(collect<Node>(workspace.graph));
  // Such an archive can only be opened as its state dict.
  if (models.empty() && workspace.graph.input && isScript(workspace.graph.input->bytes()))
    return Error::success();
  if (models.empty())
    return fail("the file holds no model that was saved whole");
  // A part of a model that the file also holds by itself is outermost once the model is gone.
  for (; !models.empty(); models = outermostModules(workspace.subjects()->allModules())) {
    SideTable<Value *> replacements;
    for (const ModuleView &model : models) {
      replacements[model.object] = TRY(stateDictOf(voice, model));
      voice.change("a model became its state dict", model.object);
    }
    workspace.report.locate(workspace.graph);
    replaceAll(workspace.graph, replacements);
    workspace.forgetSubjects();
  }
  return Error::success();
}

} // namespace ckpt
