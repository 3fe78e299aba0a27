// What ckpt-opt does with its command line.
#pragma once

#include "Driver/Batch.h"

namespace ckpt {

struct Command {
  Request request;
  /// `batch.inputs` also holds the input when only one file is converted.
  BatchRequest batch;
  /// The values of `--list-passes` and `--help=PASS`. If either is given, nothing is converted.
  std::optional<std::string> listPasses;
  std::string passToExplain;
};

/// Runs the command, prints its messages, and returns the exit status. `makeCheck` creates the
/// check for `--verify`.
ExitStatus runCommand(const Command &command, CheckMaker makeCheck);

} // namespace ckpt
