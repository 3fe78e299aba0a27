#include "Rules/Keys/KeySpace.h"

#include "IR/Paths.h"
#include "Rules/Keys/Metadata.h"
#include "Rules/Keys/ModuleKeys.h"
#include "Rules/Keys/ModuleState.h"
#include "Rules/Keys/Records.h"
#include "Support/Text.h"

#include "llvm/ADT/StringSet.h"

namespace ckpt {
namespace {

/// The modules among which a split deals out its parts: each output's path, up to the first
/// segment in which the outputs differ.
llvm::StringSet<> modulesOfParts(ArrayRef<KeyChange> changes) {
  llvm::StringSet<> modules;
  for (const KeyChange &change : changes) {
    if (change.outputs.size() < 2)
      continue;
    const std::string &first = change.outputs[0].key;
    ptrdiff_t shared = std::ssize(first);
    for (const KeyEntry &output : change.outputs)
      shared = std::min(shared, std::ranges::mismatch(first, output.key).in1 - first.begin());
    for (const KeyEntry &output : change.outputs)
      if (size_t dot = output.key.find('.', shared); dot != std::string::npos)
        modules.insert(StringRef(output.key).take_front(dot));
  }
  return modules;
}

/// Splitting a weight and a bias leaves the keys of the new modules interleaved, which
/// `state_dict()` never does. This brings them together, and moves none past a key of any other
/// module: the order of the keys stands for the order of the parameters.
void gatherParts(std::vector<const KeyEntry *> &result, const KeySpace &space,
                 ArrayRef<KeyChange> changes) {
  llvm::StringSet<> modules = modulesOfParts(changes), sources;
  if (modules.empty())
    return;
  for (const KeyChange &change : changes)
    sources.insert(splitKey(space.entries[change.inputs[0]].key).first);
  llvm::StringMap<size_t> starts;
  std::vector<std::pair<size_t, const KeyEntry *>> ranked;
  for (auto [position, entry] : llvm::enumerate(result)) {
    StringRef holder = splitKey(entry->key).first, part = holder;
    while (!part.empty() && !modules.contains(part))
      part = splitKey(part).first;
    if (part.empty() && !sources.contains(holder) && !starts.empty())
      starts = {};
    ranked.emplace_back(part.empty() ? position : starts.try_emplace(part, position).first->second,
                        entry);
  }
  llvm::stable_sort(ranked, llvm::less_first());
  llvm::copy(llvm::make_second_range(ranked), result.begin());
}

std::optional<unsigned> lineThatGives(StringRef key, ArrayRef<KeyChange> changes) {
  for (const KeyChange &change : llvm::reverse(changes))
    for (const KeyEntry &output : change.outputs)
      if (change.line && output.key == key)
        return change.line;
  return std::nullopt;
}

} // namespace

Expected<KeySpace> KeySpace::of(Node *owner) {
  KeySpace space;
  space.owner = owner;
  if (auto root = ModuleView::of(owner))
    TRY(forEachModule(*root, [&](StringRef path, const ModuleView &module) {
      space.modules.try_emplace(path, module);
      forEachState(module, [&](Table table, Entry entry) {
        space.entries.push_back(
            {joinPath(path, Step{.key = entry.key}.str()), entry.value, table, entry.key});
      });
    }));
  else
    for (Table table = Table::of(owner); Entry entry : table.entries())
      space.entries.push_back({Step{.key = entry.key}.str(), entry.value, table, entry.key});
  for (auto [position, entry] : llvm::enumerate(space.entries))
    space.positions[entry.key] = position;
  return space;
}

Expected<std::vector<KeySpace>> KeySpace::all(Workspace &workspace, bool modules) {
  std::shared_ptr<const Subjects> subjects = workspace.graph.subjects();
  std::vector<KeySpace> spaces;
  for (Node *dict : subjects->stateDicts)
    spaces.push_back(TRY(of(dict)));
  if (modules)
    for (const ModuleView &module : outermostModules(subjects->allModules()))
      spaces.push_back(TRY(of(module.object)));
  return spaces;
}

Expected<std::vector<Node *>> modelsIn(Graph &graph) {
  std::shared_ptr<const Subjects> subjects = graph.subjects();
  std::vector<Node *> models, innermost;
  for (Node *dict : subjects->stateDicts) {
    KeySpace space = TRY(KeySpace::of(dict));
    bool isInnermost = !space.holdsMore();
    // Quantized weights are integers, and a layer's extra state can be a dict of tensors.
    auto isWeight = [&](const KeyEntry &entry) {
      Tensor *tensor = tensorOf(entry.value);
      return tensor &&
             (entry.key.ends_with(".weight") || (isInnermost && tensor->shape.size() > 1));
    };
    if (space.hasWeights() || llvm::any_of(space.entries, isWeight))
      models.push_back(dict);
    else if (isInnermost)
      innermost.push_back(dict);
  }
  for (const ModuleView &module : outermostModules(subjects->allModules()))
    models.push_back(module.object);
  return models.empty() ? innermost : models;
}

bool KeySpace::hasWeights() const {
  auto isWeight = [](const KeyEntry &entry) {
    Tensor *tensor = tensorOf(entry.value);
    return tensor ? !tensor->shape.empty() && (tensor->dtype->isFloat() || !tensor->dtype->isReal())
                  : isTensorLike(entry.value);
  };
  return isModule() || Table::attributesOf(owner).get("_metadata") ||
         (llvm::any_of(entries, isWeight) && !holdsMore() && !mayBeRecords(*this));
}

bool KeySpace::holdsMore() const {
  return llvm::any_of(entries, [](const KeyEntry &entry) {
    return StateDictView::of(entry.value) || OptimizerView::of(entry.value) ||
           ModuleView::of(entry.value);
  });
}

std::optional<size_t> KeySpace::find(StringRef key) const {
  auto found = positions.find(key);
  return found == positions.end() ? std::nullopt : std::optional(found->second);
}

bool KeySpace::append(const KeyEntry &entry) {
  entries.push_back(entry);
  return positions.try_emplace(entry.key, entries.size() - 1).second;
}

Expected<std::vector<std::string>> KeySpace::apply(PassReporter &reporter,
                                                   MutableArrayRef<KeyChange> changes) const {
  std::vector<const KeyChange *> changeAt(entries.size());
  for (const KeyChange &change : changes)
    for (size_t input : change.inputs)
      changeAt[input] = &change;

  std::vector<const KeyEntry *> result;
  llvm::StringMap<StringRef> origins;
  auto place = [&](const KeyEntry &entry, StringRef origin) {
    result.push_back(&entry);
    auto [known, isNew] = origins.try_emplace(entry.key, origin);
    if (isNew)
      return Error(Error::success());
    reporter.line = lineThatGives(entry.key, changes).value_or(reporter.line);
    return reporter.mistake(formatted("the keys {0} and {1} would both become {2}",
                                      quote(known->second), quote(origin), quote(entry.key)),
                            owner, origin);
  };
  for (auto [position, entry] : llvm::enumerate(entries)) {
    const KeyChange *change = changeAt[position];
    if (!change || change->adds)
      TRY(place(entry, entry.key));
    if (change && position == *llvm::min_element(change->inputs))
      for (const KeyEntry &output : change->outputs)
        TRY(place(output, entry.key));
  }
  if (isModule())
    return applyToModules(reporter, *this, changes, result);
  gatherParts(result, *this, changes);
  Graph &graph = reporter.workspace.graph;
  std::vector<std::string> keys;
  std::vector<std::pair<Value *, Value *>> items;
  for (const KeyEntry *entry : result) {
    keys.push_back(entry->key);
    items.emplace_back(entry->name ? entry->name : graph.text(entry->key), entry->value);
  }
  followInMetadata(graph, *this, changes, keys);
  Table::of(owner).assign(items);
  return keys;
}

std::vector<size_t> SpaceEdit::untouched() const {
  std::vector<bool> isInput(space->entries.size());
  for (const KeyChange &change : changes)
    for (size_t position : change.inputs)
      isInput[position] = !change.adds;
  std::vector<size_t> positions;
  for (size_t position = 0; position < isInput.size(); ++position)
    if (!isInput[position])
      positions.push_back(position);
  return positions;
}

} // namespace ckpt
