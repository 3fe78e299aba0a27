// Parses the command lines of the programs.
#pragma once

#include "Driver/Request.h"

#include "llvm/Support/CommandLine.h"

namespace ckpt {

/// Parses into the `cl::opt`s that exist, with only those of `categories` in `--help`. Returns
/// false after a message.
bool parseCommandLine(int argc, char **argv, ArrayRef<const llvm::cl::OptionCategory *> categories,
                      StringRef overview);

/// Declares, once, the options that say where a file is to be loaded.
const llvm::cl::OptionCategory &declareTargetOptions(Request &request);

/// The options of ckpt-opt, or nothing after a message.
std::optional<Request> parseRequest(int argc, char **argv);

} // namespace ckpt
