// The functions that read keys: beside the one being edited, of a model, and of other checkpoints.
#include "IR/Paths.h"
#include "Rules/Functions/FunctionFamilies.h"
#include "Rules/Keys/KeySpace.h"
#include "Rules/Language/KeyPattern.h"
#include "Support/Text.h"

namespace ckpt {
namespace {

using namespace types;

Result key(Call call) {
  if (!call.workspace.keyBeside)
    return fail("only a key statement has keys to read");
  return call.workspace.keyBeside(call.text(0));
}

Result matches(Call call) {
  KeyPattern pattern = TRY(KeyPattern::parse(call.text(1)));
  if (pattern.countsFromEnd())
    return fail("only a key statement can count from the end");
  Captures captures;
  return call.graph.boolean(pattern.match(call.text(0), captures));
}

Expected<const OtherCheckpoint *> checkpointIn(Call call) {
  auto found = call.workspace.checkpoints.find(call.arguments[0]);
  if (found == call.workspace.checkpoints.end())
    return fail("{0} is not the value of a checkpoint option", describe(call.arguments[0]));
  return &found->second;
}

Result models(Call call) {
  List *all = call.graph.list({});
  if (!call.arguments.empty()) {
    for (const auto &[path, model] : TRY(checkpointIn(call))->models)
      all->append(model);
    return all;
  }
  for (Node *model : TRY(modelsIn(call.graph)))
    all->append(model);
  return all;
}

Result stateDict(Call call) {
  KeySpace space = TRY(KeySpace::of(cast<Node>(call.arguments[0])));
  TRY(call.workspace.work.spendSteps(WorkLimit::keyCost * space.entries.size()));
  auto *items = call.graph.node<Dict>();
  for (const KeyEntry &entry : space.entries)
    items->setItem(call.graph.text(entry.key), entry.value);
  return items;
}

/// The model at the same path, or else the only one, if the input has only one too.
Result counterpart(Call call) {
  const OtherCheckpoint &other = *TRY(checkpointIn(call));
  Value *own = call.arguments[1];
  TRY(call.workspace.work.spendSteps(call.graph.nodes().size()));
  std::string path = Paths(call.graph, own).to(own).value_or("");
  for (const auto &[itsPath, model] : other.models)
    if (itsPath == path)
      return model;
  if (other.models.size() == 1 && TRY(modelsIn(call.graph)).size() == 1)
    return other.models[0].second;
  return fail("{0} has no model at {1}; keep one model of each file with --pass=select",
              quote(other.path), path.empty() ? "its top level" : quote(path));
}

// clang-format off
constexpr Function functions[] = {
    {"key", 1, 1, {text}, any, key},
    {"matches", 2, 2, {text, text}, boolean, matches},
    {"models", 0, 1, {any}, list, models},
    {"state_dict", 1, 1, {dict | module}, dict, stateDict},
    {"counterpart", 2, 2, {any, dict | module}, dict | module, counterpart},
    {"path_of", 1, 1, {any}, text, [](Call c) -> Result { return c.graph.text(TRY(checkpointIn(c))->path); }},
    {"json_beside", 1, 1, {any}, any, [](Call c) -> Result { return TRY(checkpointIn(c))->json; }},
};
// clang-format on

} // namespace

ArrayRef<Function> modelFunctions() { return functions; }

} // namespace ckpt
