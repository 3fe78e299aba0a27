// Checks a graph's classes and functions against the profile of a release.
#pragma once

#include "Target/Release.h"

namespace ckpt {

/// Reports as errors the torch names that `target` lacks, and the instances that lack what it needs
/// or hold what only later releases understand. Reports too what could not be checked.
void checkLegality(Graph &graph, const Release &target, const Profiles &profiles, Report &report);

/// The part of that check which a file must pass untouched to load at all: a release takes what it
/// does not know in silence, and supplies some options by itself.
void checkLoadable(Graph &graph, const Release &target, const Profiles &profiles, Report &report);

} // namespace ckpt
