// Puts tensors side by side, as `torch.cat` and `torch.nn.functional.pad` do.
#pragma once

#include "Rules/Functions/TensorEdits.h"

namespace ckpt {

/// Names the axes before `axis` in a formula, as in "d0 d1 ".
std::string axesBefore(size_t axis);

Expected<Tensor *> joinAlong(Graph &graph, ArrayRef<Tensor *> parts, size_t axis);

/// The widths come in pairs, from the last axis backwards.
Expected<Tensor *> padTensor(Graph &graph, Tensor &tensor, ArrayRef<int64_t> widths,
                             Value *filling);

} // namespace ckpt
