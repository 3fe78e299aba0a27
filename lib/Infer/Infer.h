// `ckpt-rules infer`: drafts the rules that take one model's checkpoint to another's layout.
#pragma once

#include "Driver/Authoring.h"

namespace ckpt {

/// Returns NotChecked if the draft contains guesses or leaves keys unpaired.
ExitStatus inferRules(const AuthoringRequest &request);

} // namespace ckpt
