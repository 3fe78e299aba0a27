#include "Passes/Like/NewModel.h"

#include "Formats/Formats.h"
#include "Formats/Open.h"
#include "Rules/Keys/Aliasing.h"
#include "Support/Text.h"

#include <map>

namespace ckpt {

Expected<KeySpace> onlyModelOf(Graph &graph, StringRef name) {
  std::vector<Node *> models = TRY(modelsIn(graph));
  if (models.size() != 1)
    return fail("--like compares one model with one, but {0} holds {1}", name, models.size());
  return KeySpace::of(models[0]);
}

std::vector<size_t> firstTiedOf(const KeySpace &space) {
  std::vector<size_t> first;
  std::map<View, size_t> byView;
  for (auto [position, entry] : llvm::enumerate(space.entries)) {
    Tensor *tensor = tensorOf(entry.value);
    first.push_back(tensor && tensor->storage()
                        ? byView.try_emplace(viewOf(*tensor), position).first->second
                        : position);
  }
  return first;
}

Expected<std::unique_ptr<NewModel>> NewModel::open(StringRef path) {
  auto model = std::make_unique<NewModel>();
  Report remarks;
  TRY(within(path, openGraph(model->graph, path, remarks)));
  model->path = path;
  model->keys = TRY(onlyModelOf(model->graph, path));
  model->hasOrder = !formatOf(model->graph).traits.holdsBareTensors;
  model->firstTied = firstTiedOf(model->keys);
  model->marksParameters = llvm::any_of(
      model->keys.entries, [](const KeyEntry &entry) { return isa<Variable>(entry.value); });
  for (auto subjects = model->graph.subjects(); Node *node : subjects->optimizers)
    if (auto optimizer = OptimizerView::of(node)) {
      Slots slots = slotsOf(*optimizer);
      model->optimizers.push_back({slots, optimizer->groups.size(), statedFit(slots, model->keys)});
    }
  return model;
}

std::optional<bool> NewModel::trains(StringRef key) const {
  std::optional<size_t> place = placeOf(key);
  if (!place)
    return std::nullopt;
  if (marksParameters) {
    auto *parameter = dyn_cast<Variable>(keys.entries[*place].value);
    return parameter && parameter->requiresGrad;
  }
  if (optimizers.size() == 1 && optimizers[0].fit)
    return llvm::is_contained(*optimizers[0].fit, *place);
  return std::nullopt;
}

std::optional<size_t> NewModel::placeOf(StringRef key) const {
  std::optional<size_t> position = keys.find(key);
  return position ? std::optional(firstTied[*position]) : std::nullopt;
}

void NewModel::checkKeys(const KeySpace &result, Report &report) const {
  std::vector<std::string> missing, spare;
  for (const KeyEntry &entry : result.entries)
    if (!keys.find(entry.key))
      spare.push_back(entry.key);
  for (const KeyEntry &entry : keys.entries) {
    std::optional<size_t> position = result.find(entry.key);
    const Tensor *theirs = tensorOf(entry.value),
                 *ours = position ? tensorOf(result.entries[*position].value) : nullptr;
    if (!position)
      missing.push_back(entry.key);
    else if (theirs && ours && theirs->shape != ours->shape)
      report.error(formatted("{0} is a tensor<{1}>, but {2} has a tensor<{3}>", quote(entry.key),
                             typeName(ours->shape, *ours->dtype), path,
                             typeName(theirs->shape, *theirs->dtype)));
  }
  if (!missing.empty())
    report.error(formatted("the result lacks keys of {0}: {1}", path, listSome(missing, quote)));
  if (!spare.empty())
    report.error(
        formatted("the result has keys that {0} lacks: {1}", path, listSome(spare, quote)));
}

} // namespace ckpt
