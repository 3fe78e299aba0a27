// What ckpt-verify does, and the check that it lends to `ckpt-opt --verify`.
#pragma once

#include "Driver/Convert.h"
#include "Verify/Behaviour.h"

namespace ckpt {

struct VerifyRequest {
  /// How the second file was made. Its `input` is the first file, and its `output` the second.
  Request making;
  std::string device = "cpu";
  BehaviourRequest behaviour;
};

ExitStatus verifyFiles(const VerifyRequest &request);

/// Starts an engine on that device for the check.
Expected<OutputCheck> prepareCheck(StringRef device);

} // namespace ckpt
