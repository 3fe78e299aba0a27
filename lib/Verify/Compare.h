// Compares two checkpoints at the levels `tensors` and `layers`.
#pragma once

#include "Passes/Pipeline.h"
#include "Verify/Judgement.h"

namespace ckpt {

/// `plan` says how the second file was made, as far as that is known. The error CannotCheck means
/// that nothing could be checked. Any other error means that a file cannot be read.
Expected<Judgement> compareFiles(StringRef first, StringRef second, const Plan &plan,
                                 const Registry &registry, Engine &engine);

} // namespace ckpt
