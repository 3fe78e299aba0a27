// One run of ckpt-info.
#pragma once

#include "Driver/Messages.h"
#include "Driver/Request.h"

namespace ckpt {

struct InfoRequest {
  std::vector<std::string> files;
  /// The target and its environment, in the words of ckpt-opt.
  Request environment;
  /// The message to explain; "" or "-" for the standard input.
  std::optional<std::string> explain;
  bool json = false, tree = false, tensors = false, classSource = false, dot = false;
  bool stats = false, diff = false;
};

/// Prints what it has to say, and returns the status to exit with.
ExitStatus inspect(const InfoRequest &request);

} // namespace ckpt
