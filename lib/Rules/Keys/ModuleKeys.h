// Applies changes of keys to the tables of a module saved whole.
#pragma once

#include "Rules/Keys/KeySpace.h"

namespace ckpt {

/// Sets `table` in each output of `change` to the table that will hold it. Fails if the output's
/// name is already used for something else in that module.
Error findHomes(const KeySpace &space, KeyChange &change);
/// Edits the module's tables and nothing else. findHomes must have run on each change.
void editTables(Workspace &workspace, const KeySpace &space, ArrayRef<KeyChange> changes);
Error sharedModuleMistake(PassReporter &reporter, const KeySpace &space, StringRef key);

/// Makes the module's state dict hold the entries `wanted`, and returns its keys in their order.
Expected<std::vector<std::string>> applyToModules(PassReporter &reporter, const KeySpace &space,
                                                  MutableArrayRef<KeyChange> changes,
                                                  ArrayRef<const KeyEntry *> wanted);

} // namespace ckpt
