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

/// Prints what it has to say, and returns the status to exit with.
ExitStatus runAuthoringCommand(const AuthoringRequest &request);

} // namespace ckpt
