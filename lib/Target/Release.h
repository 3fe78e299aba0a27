// Turns the name of a release, as users type it, into a version and its profile.
#pragma once

#include "IR/Report.h"
#include "Target/Profiles.h"

namespace ckpt {

struct Release {
  Version version;
  const Profile *profile;
  /// Set to the requested release if that is newer than every profile. The newest profile is then
  /// used in its place.
  std::optional<Version> unmeasured = std::nullopt;

  std::string name() const { return "torch " + version.getAsString(); }
};

/// Takes `torch-1.9`, `1.9.0+cu111`, `latest` and the like. Any other text is a UsageError.
Expected<Release> findRelease(StringRef name, const Profiles &profiles, Report &report);

} // namespace ckpt
