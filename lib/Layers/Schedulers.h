// What the next steps of each scheduler of torch.optim do to its optimizer's options.
#pragma once

#include "Layers/Layer.h"

namespace ckpt {

/// The class of a scheduler of torch, as in "StepLR", or the one that a state dict's keys show.
/// It is empty for anything else.
StringRef kindOfScheduler(Value *value);

/// For each of up to `steps` steps and each group: the learning rate, the momentum and the first
/// beta, of which the last two are 0 unless the scheduler sets them.
///
/// A state dict is loaded into a scheduler that has the options of `like`, which may be null. A
/// state dict has no optimizer, so the rates start at the values that an undisturbed schedule would
/// have reached.
std::vector<double> followSchedule(Run &run, Value *scheduler, Value *like, size_t steps);

} // namespace ckpt
