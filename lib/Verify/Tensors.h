// The level `tensors`: compares the elements of paired tensors, and what they share.
#pragma once

#include "Aten/Loader.h"
#include "Verify/Alignment.h"
#include "Verify/Judgement.h"

namespace ckpt {

/// Elements must be equal bit for bit. After a cast, each element must be as near to the original
/// as the result of ATen's own cast is.
Error compareElements(const Alignment &alignment, Loader &a, Loader &b, Judgement &judgement);

/// Tensors that overlap in one file must overlap alike in the other, if its format can tie them.
void compareSharing(const Alignment &alignment, bool canTie, Judgement &judgement);

} // namespace ckpt
