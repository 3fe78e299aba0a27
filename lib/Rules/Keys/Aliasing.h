// Keeps tied tensors tied through an edit, and refuses one that would end their sharing.
#pragma once

#include "Rules/Keys/KeySpace.h"

namespace ckpt {

/// Tensors with equal views are tied: they are the same elements.
using View = std::tuple<Storage *, const DType *, int64_t, std::vector<int64_t>,
                        std::vector<int64_t>, bool, bool>;
View viewOf(const Tensor &tensor);

/// Refuses an edit that copies a tensor away from one that is tied to it, or from any other tensor
/// that shared elements with it. Call it before the changes are applied.
Error checkAliasing(PassReporter &reporter, ArrayRef<SpaceEdit> edits);

} // namespace ckpt
