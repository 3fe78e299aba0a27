// Parses the command lines of the programs.
#pragma once

#include "Driver/Command.h"

#include "llvm/Support/CommandLine.h"

namespace ckpt {

/// An unset shell variable must not turn a conversion into a copy.
struct NonEmpty : llvm::cl::parser<std::string> {
  using parser::parser;
  static bool parse(llvm::cl::Option &option, StringRef, StringRef given, std::string &value) {
    value = given;
    return given.empty() && option.error("error: its value is empty");
  }
};

using TextOption = llvm::cl::opt<std::string, true, NonEmpty>;
using TextsOption = llvm::cl::list<std::string, std::vector<std::string>, NonEmpty>;
using FlagOption = llvm::cl::opt<bool, true>;

/// Parses into the `cl::opt`s that exist, with only those of `categories` in `--help`. Returns
/// false after a message.
bool parseCommandLine(int argc, char **argv, ArrayRef<const llvm::cl::OptionCategory *> categories,
                      StringRef overview);

/// Declares, once, the options that say where a file is to be loaded.
const llvm::cl::OptionCategory &declareTargetOptions(Request &request);

/// The same for those that say how it is edited.
llvm::cl::OptionCategory &declarePassOptions(Request &request);

/// The options of ckpt-opt, or nothing after a message.
std::optional<Command> parseCommand(int argc, char **argv);

} // namespace ckpt
