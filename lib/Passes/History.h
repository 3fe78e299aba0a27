// The passes that run without being named.
#pragma once

#include "Passes/Pipeline.h"

namespace ckpt {

/// A file does not say which changes it has had, so all of them run, and each tests structure:
/// those after the target down, newest first, then the others up, oldest first.
std::vector<Invocation> historyFor(const Registry &registry, const Plan &plan);

/// Those declared `on` that event.
std::vector<Invocation> passesOn(const Registry &registry, StringRef event);

} // namespace ckpt
