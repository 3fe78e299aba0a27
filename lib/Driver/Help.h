// Prints a program's options, for `--help` and as completions for a shell.
#pragma once

#include "Support/LLVM.h"

#include <vector>

namespace ckpt {

/// Options that serve one task. An option that no group names is hidden.
struct OptionGroup {
  StringRef title;
  std::vector<StringRef> names;
};

struct Usage {
  StringRef program;
  /// What stands before the options: what the program does, and examples.
  StringRef overview;
  std::vector<OptionGroup> groups;
  /// The words that can come first, if the program has commands.
  std::vector<StringRef> commands;
};

void printHelp(raw_ostream &out, const Usage &usage);

/// Returns false if `shell` is neither bash nor zsh.
bool printCompletions(raw_ostream &out, const Usage &usage, StringRef shell);

} // namespace ckpt
