#include "Rules/KeySpace.h"

#include "IR/Paths.h"
#include "Rules/Metadata.h"
#include "Rules/ModuleKeys.h"
#include "Rules/ModuleState.h"
#include "Support/Text.h"

namespace ckpt {
namespace {

/// Brings the keys of each module together, as `state_dict()` has them, and otherwise keeps their
/// order.
void groupByModule(std::vector<const KeyEntry *> &entries) {
  llvm::StringMap<size_t> firstSeen;
  std::vector<std::pair<SmallVector<size_t>, const KeyEntry *>> ranked;
  for (const KeyEntry *entry : entries) {
    StringRef key = entry->key;
    SmallVector<size_t> ranks;
    for (size_t end = 0; end <= key.size(); ++end)
      if (end == key.size() || key[end] == '.')
        ranks.push_back(firstSeen.try_emplace(key.take_front(end), firstSeen.size()).first->second);
    ranked.emplace_back(std::move(ranks), entry);
  }
  llvm::stable_sort(ranked, llvm::less_first());
  llvm::copy(llvm::make_second_range(ranked), entries.begin());
}

} // namespace

Expected<KeySpace> KeySpace::of(Node *owner) {
  KeySpace space;
  space.owner = owner;
  if (auto root = ModuleView::of(owner))
    TRY(forEachModule(*root, [&](StringRef path, const ModuleView &module) {
      space.modules.try_emplace(path, module);
      forEachState(module, [&](Table table, Mutation &entry) {
        space.entries.push_back(
            {joinPath(path, Step{.key = entry.key}.str()), entry.value, table, entry.key});
      });
    }));
  else
    for (Table table = Table::of(owner); Mutation &entry : table.entries())
      space.entries.push_back({Step{.key = entry.key}.str(), entry.value, table, entry.key});
  for (auto [position, entry] : llvm::enumerate(space.entries))
    space.positions[entry.key] = position;
  return space;
}

Expected<std::vector<KeySpace>> KeySpace::all(Workspace &workspace, bool modules) {
  std::shared_ptr<const Subjects> subjects = workspace.subjects();
  std::vector<KeySpace> spaces;
  for (Node *dict : subjects->stateDicts)
    spaces.push_back(TRY(of(dict)));
  if (modules)
    for (const ModuleView &module : outermostModules(subjects->allModules()))
      spaces.push_back(TRY(of(module.object)));
  return spaces;
}

std::optional<size_t> KeySpace::find(StringRef key) const {
  auto found = positions.find(key);
  return found == positions.end() ? std::nullopt : std::optional(found->second);
}

Expected<std::vector<std::string>> KeySpace::apply(Voice &voice,
                                                   ArrayRef<KeyChange> changes) const {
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
    return voice.mistake(formatted("the keys {0} and {1} would both become {2}",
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
  voice.workspace.places.forgetTables();
  if (isModule())
    return applyToModules(voice, *this, changes, result);
  if (llvm::any_of(changes, [](const KeyChange &change) {
        return change.inputs.size() > 1 || change.outputs.size() > 1;
      }))
    groupByModule(result);

  Graph &graph = voice.workspace.graph;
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

} // namespace ckpt
