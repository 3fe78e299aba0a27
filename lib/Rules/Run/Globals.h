// Renames classes, functions and packages throughout a graph.
#pragma once

#include "Rules/Run/PassReporter.h"

namespace ckpt {

enum class NameKind : uint8_t { Global, Package };

/// A package takes all below it along. A class's embedded source goes with it only if the class
/// keeps its own name and stays out of torch, since a loader compares that source with its own.
Error renameGlobals(Workspace &workspace, PassReporter &reporter, NameKind kind, StringRef from,
                    StringRef to);

} // namespace ckpt
