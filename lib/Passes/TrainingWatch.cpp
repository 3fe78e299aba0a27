#include "Passes/TrainingWatch.h"

#include "Rules/Optimizers/Averages.h"
#include "Rules/Optimizers/StateByName.h"
#include "Rules/Optimizers/StateByShape.h"

namespace ckpt {
namespace {

struct State {
  Node *owner;
  StateKind what;
  Slots slots;
};

/// Those that know their parameters by name or by order. One that holds them needs no watching.
std::vector<State> statesIn(Workspace &workspace) {
  std::vector<State> states;
  for (auto subjects = workspace.graph.subjects(); Node *node : subjects->optimizers)
    if (auto optimizer = OptimizerView::of(node))
      states.push_back({node, optimizersState, slotsOf(*optimizer)});
  for (const Average &average : findAverages(workspace))
    states.push_back({average.owner, movingAverage, slotsOf(workspace.graph, average)});
  llvm::erase_if(states, [](const State &state) {
    return state.slots.empty() || (state.slots[0].name().empty() && !isa<Int>(state.slots[0].id));
  });
  return states;
}

bool fits(const ShapeAligner &aligner, Slots &slots, const KeySpace &space) {
  return slots[0].name().empty() ? aligner.align(slots, space) : !fitsByName(slots, space).empty();
}

} // namespace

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
  PassReporter reporter{workspace, culprit->name};
  if (!culprit->native) {
    reporter.file = str(culprit->rule.file->name());
    reporter.line = culprit->rule.syntax->line();
  }
  reporter.absorb(reporter.refuse(fault->message, fault->subject), nullptr);
}

Error TrainingWatch::remember() {
  if (findPositionalState(workspace))
    for (auto subjects = workspace.graph.subjects(); Node *dict : subjects->stateDicts)
      if (!atFirst.contains(dict))
        atFirst[dict] = TRY(KeySpace::of(dict));
  std::vector<State> states = statesIn(workspace);
  if (states.empty())
    return Error::success();
  std::vector<KeySpace> spaces = TRY(KeySpace::all(workspace, /*modules=*/true));
  ShapeAligner aligner(workspace);
  for (State &state : states)
    for (const KeySpace &space : spaces)
      if (fits(aligner, state.slots, space))
        pairs.insert({state.owner, space.owner});
  return Error::success();
}

Expected<std::optional<TrainingFault>> TrainingWatch::findFault() {
  if (atFirst.empty() && pairs.empty())
    return std::nullopt;
  std::vector<KeySpace> spaces = TRY(KeySpace::all(workspace, /*modules=*/true));
  for (auto positional = findPositionalState(workspace); const KeySpace &space : spaces)
    if (auto *before = atFirst.find(space.owner); positional && before != atFirst.end())
      if (auto found = TRY(findReordering(*positional, before->second)))
        return found;
  ShapeAligner aligner(workspace);
  for (State &state : statesIn(workspace))
    for (const KeySpace &space : spaces)
      if (pairs.contains({state.owner, space.owner}) && !fits(aligner, state.slots, space))
        return TrainingFault{
            cannotFollow(state.what, "",
                         "it no longer fits its model, and follows only statements on keys, such "
                         "as `rename key` and `drop key`"),
            state.owner};
  return std::nullopt;
}

} // namespace ckpt
