#include "Passes/TrainingWatch.h"

#include "Rules/StateByName.h"

namespace ckpt {

Error TrainingWatch::run(const Invocation &invocation) {
  TRY(remember());
  invocation.run(workspace);
  if (workspace.report.has(Severity::Error))
    return Error::success();
  if (!fault)
    culprit = invocation.pass;
  fault = TRY(findFault());
  return Error::success();
}

void TrainingWatch::finish() {
  if (!fault)
    return;
  Voice voice{workspace, culprit->name};
  if (!culprit->native) {
    voice.file = str(culprit->rule.file->name());
    voice.line = culprit->rule.syntax->line();
  }
  voice.absorb(voice.refuse(fault->message, fault->subject), nullptr);
}

Error TrainingWatch::remember() {
  std::shared_ptr<const Subjects> subjects = workspace.subjects();
  if (findPositionalState(workspace))
    for (Node *dict : subjects->stateDicts)
      if (!atFirst.contains(dict))
        atFirst[dict] = TRY(KeySpace::of(dict));
  for (Node *node : subjects->optimizers) {
    auto optimizer = OptimizerView::of(node);
    Slots slots = optimizer ? slotsOf(*optimizer) : Slots();
    if (slots.empty() || slots[0].name().empty())
      continue;
    std::vector<KeySpace> spaces = TRY(KeySpace::all(workspace, /*modules=*/true));
    std::vector<SpaceEdit> unedited;
    for (const KeySpace &space : spaces)
      unedited.push_back({&space});
    for (const auto &fit : bestFitsByName(slots, unedited))
      named.insert({node, fit.first->space->owner});
  }
  return Error::success();
}

Expected<std::optional<TrainingFault>> TrainingWatch::findFault() {
  if (atFirst.empty() && named.empty())
    return std::nullopt;
  std::shared_ptr<const Subjects> subjects = workspace.subjects();
  llvm::DenseSet<Node *> present(llvm::from_range, subjects->allModules());
  present.insert_range(subjects->stateDicts);
  present.insert_range(subjects->optimizers);
  for (const auto &[dict, before] : atFirst)
    if (auto found = present.contains(dict) ? TRY(findReordering(workspace, before)) : std::nullopt)
      return found;
  for (auto [node, model] : named) {
    auto optimizer = OptimizerView::of(node);
    if (!optimizer || !present.contains(node) || !present.contains(model))
      continue;
    if (Slots slots = slotsOf(*optimizer); !slots.empty() && !slots[0].name().empty() &&
                                           fitsByName(slots, TRY(KeySpace::of(model))).empty())
      return TrainingFault{
          cannotFollow(
              optimizersState, "",
              "it keeps the names of its parameters, and only `rename key` changes them there too"),
          node};
  }
  return std::nullopt;
}

} // namespace ckpt
