// state-dict: recovers the weights of a model saved whole.
#include "IR/Paths.h"
#include "Passes/General.h"
#include "Rules/Functions/Operators.h"
#include "Rules/Keys/ModuleState.h"
#include "Rules/Run/Evaluator.h"
#include "Script/Script.h"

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

/// Builds state dicts. What a class saves is asked of rules/torch/saved-state.rules.
class Extractor {
public:
  explicit Extractor(PassReporter &reporter)
      : reporter(reporter), graph(reporter.workspace.graph),
        rules(*reporter.workspace.programs.back()), evaluator(reporter.workspace, rules) {}

  /// The models among `all` that are no other's child.
  Expected<std::vector<Value *>> outermost(ArrayRef<Node *> all) {
    std::vector<Value *> models;
    SideTable<bool> isChild;
    for (Node *node : all)
      if (auto module = ModuleView::of(node); module || TRY(isModuleWithoutTables(node))) {
        models.push_back(node);
        for (Table children = module ? module->children : Table(); Entry e : children.entries())
          isChild[e.value] = true;
      }
    llvm::erase_if(models, [&](Value *model) { return isChild[model]; });
    return models;
  }

  Expected<Value *> stateDictOf(Value *root) {
    dict = graph.orderedDict();
    metadata = graph.orderedDict();
    TRY(forEachDescendant(root, [&](StringRef path, Value *module) { return save(path, module); }));
    if (metadata) {
      auto *attributes = graph.node<Dict>();
      attributes->setItem(graph.text("_metadata"), metadata);
      dict->setState(attributes);
    }
    return dict;
  }

private:
  Expected<Value *> ask(StringRef function, Value *module) {
    const Term &definition = evaluator.term(*rules.findFunction(function));
    Evaluator::Scope scope(evaluator);
    evaluator.bind(definition[0].name, module);
    return evaluator.evaluate(definition[1]);
  }

  Expected<bool> isModuleWithoutTables(Value *value) {
    return isa<Object>(value) && !stateOf(*cast<Object>(value)).empty() &&
           isTrue(TRY(ask("pickles_as_tuple", value)));
  }

  Error save(StringRef path, Value *module) {
    auto add = [&](Value *name, Value *value) {
      dict->setItem(graph.text(joinPath(path, Step{.key = name}.str())), value);
    };
    if (auto view = ModuleView::of(module))
      forEachState(*view,
                   [&](Table, Entry entry) { add(entry.key, detached(graph, entry.value)); });
    else if (!TRY(isModuleWithoutTables(module)))
      return notAModule(path, module);
    for (Value *pair : iterate(TRY(ask("extra_state", module))))
      add(cast<Tuple>(pair)->operands[0], cast<Tuple>(pair)->operands[1]);
    if (Value *entry = TRY(ask("state_metadata", module)); isa<None>(entry))
      metadata = nullptr;
    else if (metadata)
      metadata->setItem(graph.text(path), entry);
    if (auto obstacle = textOf(TRY(ask("state_obstacle", module))))
      reporter.absorb(reporter.refuse(*obstacle, module), module);
    return Error::success();
  }

  PassReporter &reporter;
  Graph &graph;
  const Program &rules;
  Evaluator evaluator;
  Object *dict = nullptr, *metadata = nullptr;
};

} // namespace

Error extractStateDicts(PassReporter &reporter) {
  Workspace &workspace = reporter.workspace;
  Extractor extractor(reporter);
  // The subjects of rules have named classes, which a module from dill or cloudpickle may lack.
  auto findModels = [&] { return extractor.outermost(collect<Node>(workspace.graph)); };
  std::vector<Value *> models = TRY(findModels());
  // Such an archive can only be opened as its state dict.
  const MappedFile *input = workspace.graph.input;
  if (models.empty() && input && (isScript(input->bytes()) || isExportedProgram(input->bytes())))
    return Error::success();
  if (models.empty())
    return fail("the file holds no model that was saved whole");
  // A part of a model that the file also holds by itself is outermost once the model is gone.
  while (!models.empty()) {
    SideTable<Value *> replacements;
    for (Value *model : models) {
      replacements[model] = TRY(extractor.stateDictOf(model));
      reporter.change("a model became its state dict", model);
    }
    replaceAll(workspace.graph, replacements);
    models = TRY(findModels());
  }
  return Error::success();
}

} // namespace ckpt
