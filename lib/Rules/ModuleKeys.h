// Applies changes of keys to the tables of a module saved whole.
#pragma once

#include "Rules/KeySpace.h"

namespace ckpt {

/// Makes the module's state dict hold the entries `wanted`, and returns its keys in their order.
Expected<std::vector<std::string>> applyToModules(Voice &voice, const KeySpace &space,
                                                  ArrayRef<KeyChange> changes,
                                                  ArrayRef<const KeyEntry *> wanted);

} // namespace ckpt
