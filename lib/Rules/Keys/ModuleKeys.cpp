#include "Rules/Keys/ModuleKeys.h"

#include "IR/Paths.h"
#include "Support/Text.h"

namespace ckpt {
namespace {

Expected<Table> homeOf(const KeySpace &space, const KeyEntry &input, const KeyEntry &output) {
  if (output.key == input.key)
    return input.table;
  auto [path, name] = splitKey(output.key);
  auto found = space.modules.find(path);
  if (found == space.modules.end())
    return fail("the model has no module {0} to hold {1}; rename its children with `renamed`, or "
                "run --pass=state-dict first",
                quote(path), quote(name));
  const ModuleView &module = found->second;
  Table home = isa<Variable>(output.value) ? module.parameters : module.buffers;
  for (Table table : {module.attributes, module.parameters, module.buffers, module.children}) {
    Value *holder = space.find(output.key) ? nullptr : table.get(name);
    if (!home || (holder && !(isa<None>(holder) && table.node() == home.node())))
      return fail("the module cannot hold {0}: the name is taken", quote(output.key));
  }
  return home;
}

/// What one table loses and gains.
struct TableEdit {
  using Item = std::pair<Value *, Value *>;

  /// A name that is filled from the same table takes the place of its input. One that is filled
  /// from elsewhere keeps its own place, or else goes last.
  void apply() const {
    std::vector<Item> items;
    llvm::StringSet<> placed;
    auto place = [&](StringRef name) {
      if (placed.insert(name).second)
        items.push_back(written.lookup(name));
    };
    llvm::StringSet<> succeeds;
    for (const auto &entry : successors)
      succeeds.insert_range(entry.second);
    for (Entry entry : table.entries()) {
      std::string name = Step{.key = entry.key}.str();
      if (written.contains(name) && !succeeds.contains(name))
        place(name);
      if (auto found = successors.find(name); found != successors.end())
        llvm::for_each(found->second, place);
      else if (!written.contains(name))
        items.emplace_back(entry.key, entry.value);
    }
    llvm::for_each(written.keys(), place);
    table.assign(items);
  }

  Table table;
  /// For each name that is taken away: those in this table that are made from it.
  llvm::StringMap<SmallVector<StringRef, 1>> successors;
  llvm::MapVector<StringRef, Item> written;
};

/// What lists a parameter, as a recurrent layer does, would go on using it in its old role.
Error checkUnlisted(PassReporter &reporter, const KeySpace &space, ArrayRef<KeyChange> changes) {
  llvm::DenseMap<Value *, StringRef> leaving;
  for (const KeyChange &change : changes)
    for (size_t input : change.inputs)
      if (const KeyEntry &entry = space.entries[input];
          !change.adds && (change.outputs.size() != 1 || change.outputs[0].key != entry.key))
        leaving.try_emplace(entry.value, entry.key);
  for (const auto &module : space.modules)
    for (Entry attribute : module.second.attributes.entries())
      for (Value *held : elementsOf(attribute.value).value_or(SmallVector{attribute.value}))
        if (auto found = leaving.find(held); found != leaving.end())
          return reporter.refuse(
              formatted("the attribute {0} refers to {1} too, and would not follow the edit; run "
                        "--pass=state-dict first",
                        describe(attribute.key), quote(found->second)),
              space.owner, found->second);
  return Error::success();
}

} // namespace

Error findHomes(const KeySpace &space, KeyChange &change) {
  for (KeyEntry &output : change.outputs)
    output.table = TRY(homeOf(space, space.entries[change.inputs[0]], output));
  return Error::success();
}

void editTables(Workspace &workspace, const KeySpace &space, ArrayRef<KeyChange> changes) {
  // No table changes until all is planned, since one change may write where another reads.
  llvm::MapVector<Node *, TableEdit> edits;
  auto editOf = [&](Table table) -> TableEdit & {
    return edits.try_emplace(table.node(), TableEdit{table}).first->second;
  };
  for (const KeyChange &change : changes) {
    const KeyEntry &first = space.entries[change.inputs[0]];
    for (size_t position : change.adds ? ArrayRef<size_t>() : change.inputs) {
      const KeyEntry &input = space.entries[position];
      editOf(input.table).successors.try_emplace(splitKey(input.key).second);
    }
    for (const KeyEntry &output : change.outputs) {
      StringRef name = splitKey(output.key).second;
      TableEdit &edit = editOf(output.table);
      edit.written[name] = {workspace.graph.text(name), output.value};
      if (!change.adds && output.table.node() == first.table.node())
        edit.successors[splitKey(first.key).second].push_back(name);
    }
  }
  for (const TableEdit &edit : edits.values())
    edit.apply();
}

Error sharedModuleMistake(PassReporter &reporter, const KeySpace &space, StringRef key) {
  return reporter.mistake(quote(key) +
                              " is in a module that has several names; edit it alike under "
                              "all of them in one statement",
                          space.owner, key);
}

Expected<std::vector<std::string>> applyToModules(PassReporter &reporter, const KeySpace &space,
                                                  MutableArrayRef<KeyChange> changes,
                                                  ArrayRef<const KeyEntry *> wanted) {
  TRY(checkUnlisted(reporter, space, changes));
  for (KeyChange &change : changes)
    if (Error error = findHomes(space, change)) {
      reporter.line = change.line;
      return reporter.mistake(llvm::toString(std::move(error)), space.owner,
                              space.entries[change.inputs[0]].key);
    }
  editTables(reporter.workspace, space, changes);

  KeySpace after = TRY(KeySpace::of(space.owner));
  llvm::StringMap<Value *> values;
  for (const KeyEntry *entry : wanted)
    values[entry->key] = entry->value;
  for (const KeyEntry *entry : wanted)
    if (!isa<None>(entry->value) && !after.find(entry->key))
      return sharedModuleMistake(reporter, space, entry->key);
  std::vector<std::string> keys;
  for (const KeyEntry &entry : after.entries) {
    if (values.lookup(entry.key) != entry.value)
      return sharedModuleMistake(reporter, space, entry.key);
    keys.push_back(entry.key);
  }
  return keys;
}

} // namespace ckpt
