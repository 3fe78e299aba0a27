// Renames classes, functions and packages throughout a graph.
#pragma once

#include "Rules/Run/PassReporter.h"

namespace ckpt {

enum class NameKind : uint8_t { Global, Package };

/// Renaming a package also renames everything below it. A class keeps its embedded source only if
/// its own name is unchanged and it does not move into torch, since a loader compares that source
/// with its own.
Error renameGlobals(Workspace &workspace, PassReporter &reporter, NameKind kind, StringRef from,
                    StringRef to);

} // namespace ckpt
