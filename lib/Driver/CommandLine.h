// Parses the command lines of the programs.
#pragma once

#include "Driver/Command.h"
#include "Driver/Help.h"

#include "llvm/Support/CommandLine.h"

namespace ckpt {

/// Rejects an empty value. Otherwise `--target=$UNSET` would silently turn a conversion into a
/// copy.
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

/// Parses the arguments into the `cl::opt`s that have been declared. On a mistake, prints a message
/// and returns false. `--help` and `--completions` end the process. If `topic` is not null,
/// `--help=PASS` stores PASS there instead.
bool parseCommandLine(int argc, char **argv, Usage usage, std::string *topic = nullptr);

/// Declares the options that say where a file is to be loaded. Call this only once.
OptionGroup declareTargetOptions(Request &request);

/// Declares the options that say how a file is edited. Call this only once.
OptionGroup declarePassOptions(Request &request);

/// Parses the command line of ckpt-opt. On a mistake, prints a message and returns nullopt.
std::optional<Command> parseCommand(int argc, char **argv);

} // namespace ckpt
