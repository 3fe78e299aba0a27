// The keys that `state_dict()` gives for a module saved whole.
#pragma once

#include "IR/Views.h"

namespace ckpt {

/// Visits `root` and all below it, parents first. A shared module is visited under each of its
/// paths. A child that lacks a module's tables is visited too.
Error forEachDescendant(Value *root, function_ref<Error(StringRef path, Value *)> visit);

/// The error for a child that lacks a module's tables.
Error notAModule(StringRef path, Value *child);

/// As forEachDescendant, for a tree in which every child has those tables.
Error forEachModule(const ModuleView &root,
                    function_ref<void(StringRef path, const ModuleView &)> visit);

/// Visits a module's own parameters, then its persistent buffers.
void forEachState(const ModuleView &module, function_ref<void(Table, Entry)> visit);

/// The modules among `all` that are no other's child.
std::vector<ModuleView> outermostModules(ArrayRef<Node *> all);

} // namespace ckpt
