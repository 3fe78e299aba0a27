// Applies changes of keys to the tables of a module saved whole.
#pragma once

#include "Rules/Keys/KeySpace.h"

namespace ckpt {

/// Sets the table that is to hold each output, whose name must mean nothing else in its module.
Error findHomes(const KeySpace &space, KeyChange &change);
/// Edits the tables alone, for changes whose outputs have their homes.
void editTables(Workspace &workspace, const KeySpace &space, ArrayRef<KeyChange> changes);
Error sharedModuleMistake(PassReporter &reporter, const KeySpace &space, StringRef key);

/// Makes the module's state dict hold the entries `wanted`, and returns its keys in their order.
Expected<std::vector<std::string>> applyToModules(PassReporter &reporter, const KeySpace &space,
                                                  MutableArrayRef<KeyChange> changes,
                                                  ArrayRef<const KeyEntry *> wanted);

} // namespace ckpt
