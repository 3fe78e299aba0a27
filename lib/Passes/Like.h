// `--like`: holds the result to the keys, the shapes and the order of another model.
#pragma once

#include "Rules/Run/Workspace.h"

namespace ckpt {

/// An optimizer that knows its parameters by position follows the new order, or is refused.
Error conformTo(StringRef path, Workspace &workspace);

} // namespace ckpt
