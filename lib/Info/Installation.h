// Checks whether the environment that is to load a file has the devices and packages that it needs.
#pragma once

#include "Info/Contents.h"

#include "llvm/ADT/StringSet.h"

namespace ckpt {

class Installation {
public:
  /// `interpreter` is the value of `--env`. If it is empty, no device or package is known to exist.
  explicit Installation(StringRef interpreter) : interpreter(interpreter) {}

  /// Why the file may not load here, whatever the release.
  Expected<std::vector<std::string>> doubtsAbout(const Contents &contents);

private:
  using Words = std::optional<llvm::StringSet<>>;

  /// Whether the output of `script` contains `word`. The script runs only once, with its output
  /// cached in `printed`, and is given nothing from the checkpoint.
  Expected<bool> finds(StringRef script, Words &printed, StringRef word);

  std::string interpreter;
  Words devices, packages;
};

} // namespace ckpt
