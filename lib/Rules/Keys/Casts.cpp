#include "Rules/Keys/Casts.h"

#include "Data/Cast.h"
#include "Rules/Functions/TensorEdits.h"
#include "Rules/Optimizers/Slots.h"

namespace ckpt {

Expected<Casts> Casts::prepare(PassReporter &reporter) {
  Casts casts(reporter);
  SmallVector<Value *> held, parameters;
  for (auto subjects = reporter.workspace.graph.subjects(); Node *node : subjects->optimizers)
    if (auto optimizer = OptimizerView::of(node)) {
      for (Entry entry : optimizer->state.entries())
        held.push_back(entry.value);
      for (Table group : optimizer->groups)
        for (Entry option : group.entries())
          (textOf(option.key) == "params" ? parameters : held).push_back(option.value);
    }
  for (const KeySpace &space : TRY(KeySpace::all(reporter.workspace, /*modules=*/false)))
    for (const FlatEntry &entry : flatEntriesOf(space))
      held.push_back(space.entries[entry.position].value);
  // State that was saved without its groups shows only by its names.
  SmallVector<StringRef> names = reporter.workspace.builtInNames("optimizer_state_names");
  for (auto subjects = reporter.workspace.graph.subjects(); Node *dict : subjects->dicts)
    for (StringRef name : names)
      if (Value *value = Table::of(dict).get(name))
        held.push_back(value);
  // Some optimizers list their parameters a second time.
  for (auto [values, isState] : {std::pair{&held, true}, {&parameters, false}})
    walk(reporter.workspace.graph.tuple(*values), [&](Node &part) {
      if (isa<Storage>(part))
        casts.state[&part] = isState;
    });
  return casts;
}

void Casts::record(const Tensor &original, const Tensor &result, StringRef path) {
  if (result.storage() && &result != &original)
    reporter.workspace.report.casts.push_back(
        {&original, llvm::cast<CastData>(result.storage()->data), reporter.pass.str(), path.str()});
}

Expected<Tensor *> Casts::cast(Tensor &tensor, const DType &dtype, StringRef path) {
  Tensor *result = TRY(castTensor(reporter.workspace.graph, tensor, dtype));
  record(tensor, *result, path);
  return result;
}

Error Casts::finish() {
  for (auto subjects = reporter.workspace.graph.subjects(); Node *node : subjects->optimizers) {
    auto optimizer = OptimizerView::of(node);
    for (const Slot &slot : optimizer ? slotsOf(*optimizer) : Slots()) {
      Tensor *parameter = tensorOf(slot.id);
      if (!parameter || parameter->id < firstNewId)
        continue;
      const DType &type = *parameter->dtype;
      for (Entry entry : slot.state.entries()) {
        Tensor *moment = tensorOf(entry.value);
        if (!isMoment(entry) || !moment->dtype->isFloat() || moment->dtype == &type ||
            (moment->shape.empty() && !parameter->shape.empty()))
          continue;
        if (type.isFloat() && type.size >= 4 && type.size > moment->dtype->size)
          slot.state.set(entry.key, TRY(castTensor(reporter.workspace.graph, *moment, type)));
        else
          TRY(reporter.refuse(
              cannotFollow(optimizersState, "",
                           formatted("it was saved whole, and would need its moments "
                                     "in {0} too, which loses their precision",
                                     type.name)),
              node));
        reporter.workspace.report.portedOptimizers.insert(node);
      }
    }
  }
  return Error::success();
}

} // namespace ckpt
