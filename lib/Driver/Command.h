// What ckpt-opt does with its command line.
#pragma once

#include "Driver/Batch.h"

namespace ckpt {

struct Command {
  Request request;
  /// It has the inputs of a single conversion too.
  BatchRequest batch;
  /// The values of `--list-passes` and `--help=PASS`, either of which is done instead.
  std::optional<std::string> listPasses;
  std::string passToExplain;
};

/// Prints what it has to say, and returns the status to exit with. `makeCheck` is for --verify.
ExitStatus runCommand(const Command &command, CheckMaker makeCheck);

} // namespace ckpt
