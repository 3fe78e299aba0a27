// `ckpt-rules infer`: drafts the rules that take one model's checkpoint to another's layout.
#pragma once

#include "Driver/Authoring.h"

namespace ckpt {

/// Gives NotChecked if the draft has guesses, or keys that it leaves unpaired.
ExitStatus inferRules(const AuthoringRequest &request);

} // namespace ckpt
