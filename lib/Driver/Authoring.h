// The commands of ckpt-rules.
#pragma once

#include "Driver/Messages.h"

namespace ckpt {

struct AuthoringRequest {
  std::string command, output;
  std::vector<std::string> files;
  bool strict = false;
  std::string env;
  bool onlyChecks = false;
};

/// Runs the command, prints its messages, and returns the exit status.
ExitStatus runAuthoringCommand(const AuthoringRequest &request);

} // namespace ckpt
