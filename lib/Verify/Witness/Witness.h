// Recomputes what the rules ask for, from their text and with ATen's own operators, and compares
// that with the result of the plan. This code reimplements the rule language on purpose.
#pragma once

#include "Aten/Loader.h"
#include "Rules/Language/Transcript.h"
#include "Verify/Judgement.h"

namespace ckpt {

/// `loader` must load from the graph on which the rules have run.
Error witness(const Transcript &transcript, Loader &loader, Judgement &judgement);

} // namespace ckpt
