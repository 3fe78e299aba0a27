#include "Passes/Like/Lineage.h"

namespace ckpt {

Lineage::Lineage(Workspace &workspace, const KeySpace &model) : workspace(workspace) {
  for (auto [position, entry] : llvm::enumerate(model.entries))
    origins[entry.key] = {position};
  workspace.hearKeyEdit = *this;
}

void Lineage::operator()(const SpaceEdit &edit) {
  ArrayRef<KeyEntry> entries = edit.space->entries;
  // A key that goes may be another change's output, so all are read before any is written.
  std::vector<std::pair<StringRef, SmallVector<size_t, 1>>> made;
  std::vector<StringRef> gone;
  for (const KeyChange &change : edit.changes) {
    if (!llvm::all_of(change.inputs, [&](size_t at) { return origins.contains(entries[at].key); }))
      continue;
    SmallVector<size_t, 1> sources;
    for (size_t at : change.adds ? ArrayRef<size_t>() : change.inputs)
      llvm::append_range(sources, origins[gone.emplace_back(entries[at].key)]);
    for (const KeyEntry &output : change.outputs)
      made.emplace_back(output.key, sources);
  }
  for (StringRef key : gone)
    origins.erase(key);
  for (auto &[key, sources] : made)
    origins[key] = std::move(sources);
}

} // namespace ckpt
