#include "Rules/Keys/Metadata.h"

#include "IR/Paths.h"

#include "llvm/ADT/SetVector.h"

namespace ckpt {
namespace {

using Moves = llvm::StringMap<llvm::SmallSetVector<StringRef, 1>>;

StringRef parentOf(StringRef path) { return splitKey(path).first; }

bool encloses(StringRef outer, StringRef inner) {
  return !outer.empty() && inner.starts_with((outer + ".").str());
}

/// The modules that hold one of these keys themselves.
llvm::StringSet<> holdersOf(auto keys) {
  llvm::StringSet<> paths;
  for (StringRef key : keys)
    paths.insert(parentOf(key));
  return paths;
}

/// A key's module goes where the key goes, and so do the modules around it, level by level.
Moves findMoves(const KeySpace &space, ArrayRef<KeyChange> changes,
                const llvm::StringSet<> &holders) {
  Moves moves;
  for (const KeyChange &change : changes)
    for (const KeyEntry &output : change.adds ? ArrayRef<KeyEntry>() : change.outputs) {
      StringRef from = parentOf(space.entries[change.inputs[0]].key), to = parentOf(output.key);
      // A tensor that moves into a child, or out of one, takes its module only if that is emptied.
      if (encloses(from, to) || encloses(to, from)) {
        if (!change.edit && !holders.contains(from))
          moves[from].insert(to);
        continue;
      }
      for (; from != to; from = parentOf(from), to = parentOf(to)) {
        moves[from].insert(to);
        if (from.empty() || to.empty())
          break;
      }
    }
  return moves;
}

llvm::StringSet<> modulesOf(auto keys) {
  llvm::StringSet<> paths{""};
  for (StringRef key : keys)
    for (StringRef path = parentOf(key); paths.insert(path).second;)
      path = parentOf(path);
  return paths;
}

} // namespace

void followInMetadata(Graph &graph, const KeySpace &space, ArrayRef<KeyChange> changes,
                      ArrayRef<std::string> keys) {
  Table attributes = Table::attributesOf(space.owner);
  Table old = Table::of(attributes.get("_metadata"));
  if (!old)
    return;
  Moves moves = findMoves(space, changes, holdersOf(keys));
  auto oldKeys = llvm::map_range(space.entries, [](const KeyEntry &e) { return StringRef(e.key); });
  llvm::StringSet<> before = modulesOf(oldKeys), held = holdersOf(oldKeys), after = modulesOf(keys);

  llvm::MapVector<StringRef, Value *> versions;
  for (Entry entry : old.entries()) {
    StringRef path = textOf(entry.key).value_or("");
    // A module without tensors follows the nearest one around it that has some.
    StringRef anchor = path;
    while (!before.contains(anchor))
      anchor = parentOf(anchor);
    auto moved = moves.find(anchor);
    bool wraps = anchor.empty() && moved != moves.end() && !path.empty();
    if (after.contains(anchor) && !wraps)
      versions.insert({path, entry.value});
    if (moved == moves.end() || (anchor != path && after.contains(anchor) && !wraps))
      continue;
    for (StringRef to : moved->second) {
      StringRef target = graph.text(joinPath(to, path.drop_front(anchor.size()).ltrim('.')))->value;
      // A module that is there already keeps its own version, unless it only wrapped this one.
      bool unwraps = target.empty() || (encloses(target, path) && !held.contains(target));
      if (!unwraps && before.contains(target) && !moves.contains(target))
        continue;
      Value *version = isa<Dict>(entry.value) ? graph.clone(*cast<Dict>(entry.value)) : entry.value;
      if (anchor == path || !after.contains(target))
        versions[target] = version;
      else
        versions.insert({target, version});
    }
  }
  std::vector<std::pair<Value *, Value *>> items;
  for (auto [path, version] : versions)
    items.emplace_back(graph.text(path), version);
  // Two state dicts can share one `_metadata`.
  Node *own = isa<Dict>(old.node()) ? static_cast<Node *>(graph.node<Dict>()) : graph.orderedDict();
  Table::of(own).assign(items);
  attributes.set(graph.text("_metadata"), own);
}

} // namespace ckpt
