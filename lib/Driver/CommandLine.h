// Parses the command lines of the programs.
#pragma once

#include "Driver/Command.h"
#include "Driver/Help.h"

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

/// Parses into the `cl::opt`s that exist, and returns false after a message. `--help` and
/// `--completions` end the process. A program that takes `--help=PASS` gives a place for `topic`.
bool parseCommandLine(int argc, char **argv, Usage usage, std::string *topic = nullptr);

/// Declares, once, the options that say where a file is to be loaded.
OptionGroup declareTargetOptions(Request &request);

/// The same for those that say how it is edited.
OptionGroup declarePassOptions(Request &request);

/// The options of ckpt-opt, or nothing after a message.
std::optional<Command> parseCommand(int argc, char **argv);

} // namespace ckpt
