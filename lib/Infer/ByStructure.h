// Pairs the tensors of two models by their shapes, their nesting, their names and their order.
#pragma once

#include "Infer/Links.h"
#include "Infer/Names.h"

namespace ckpt::infer {

/// Pairs only the tensors that are not paired yet. Where the files allow several pairings, the link
/// gets a `doubt`.
void pairByStructure(Weights &olds, Weights &news, const Vocabulary &vocabulary, Links &links);

} // namespace ckpt::infer
