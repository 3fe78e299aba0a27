// Pairs the tensors of two models that hold the same weights.
#pragma once

#include "Infer/Elements.h"
#include "Infer/Names.h"

namespace ckpt::infer {

/// The weights must have their fingerprints already. A link is tested on a few elements here, and
/// in full when the draft is applied. Returns whether the new model seems to hold the old model's
/// weights.
bool pairByValue(Weights &olds, Weights &news, Elements &oldElements, Elements &newElements,
                 const Vocabulary &vocabulary, Links &links);

/// For a link that was made without comparing values: looks for an offset or a scale that turns the
/// old values into the new ones, and stores it in `link.arithmetic`. Returns true if it finds one,
/// or if the values are equal already.
bool findArithmetic(Link &link, Elements &oldElements, Elements &newElements);

} // namespace ckpt::infer
