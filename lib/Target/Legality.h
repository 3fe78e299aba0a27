// Checks a graph's classes and functions against the profile of a release.
#pragma once

#include "Target/Release.h"

namespace ckpt {

/// Whether a Python module belongs to the user or to a third-party library. No profile describes
/// such a module.
bool isOthersCode(StringRef module);

/// Reports an error for each torch global that `target` lacks, and for each instance that lacks an
/// attribute which `target` needs or has one which only later releases understand. A torch class
/// that cannot be checked is refused as losses::uncheckedClass. `source` is the release that wrote
/// the file, if that is known.
void checkLegality(Graph &graph, const Release &target, const Profiles &profiles, Report &report,
                   std::optional<Version> source = std::nullopt);

/// The subset of checkLegality that an unconverted file must pass to load at all. It allows unknown
/// attributes, which a release silently ignores, and missing optimizer options that the release
/// fills in. A class that cannot be checked gets only a warning.
void checkLoadable(Graph &graph, const Release &target, const Profiles &profiles, Report &report,
                   std::optional<Version> source = std::nullopt);

} // namespace ckpt
