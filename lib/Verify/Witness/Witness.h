// Works out again what the rules say, from their text and with ATen's own operators, and compares
// that with what the plan has made of it. The code here restates the rule language on purpose.
#pragma once

#include "Aten/Loader.h"
#include "Rules/Language/Transcript.h"
#include "Verify/Judgement.h"

namespace ckpt {

/// `loader` is that of the graph on which the rules have run.
Error witness(const Transcript &transcript, Loader &loader, Judgement &judgement);

} // namespace ckpt
