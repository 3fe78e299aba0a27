// Pairs the tensors of two models that hold the same weights.
#pragma once

#include "Infer/Elements.h"
#include "Infer/Names.h"

namespace ckpt::infer {

/// The fingerprints are taken. A link is tested on a few elements here, and proven when the draft
/// is applied. Gives whether the new model seems to hold the old one's weights.
bool pairByValue(Weights &olds, Weights &news, Elements &oldElements, Elements &newElements,
                 const Vocabulary &vocabulary, Links &links);

/// For a link that names alone have made: finds the offset or the scale that gives the new values.
bool findArithmetic(Link &link, Elements &oldElements, Elements &newElements);

} // namespace ckpt::infer
