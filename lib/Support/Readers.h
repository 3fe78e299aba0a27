// Keeps an output from being readable by anyone who cannot read its inputs.
#pragma once

#include "Support/LLVM.h"

#include <optional>
#include <string>
#include <sys/types.h>

namespace ckpt {

/// Who may read an output, beside its owner.
class Readers {
public:
  /// Anyone.
  Readers() = default;
  /// Allows only the users who can read all of `inputs`. An input that `output` replaces is skipped
  /// here, because `admit` copies the permissions of the replaced file.
  Readers(ArrayRef<std::string> inputs, StringRef output);

  /// The mode to create a file with, so that nobody can open it before `admit` has run.
  mode_t firstMode() const { return anyone ? 0666 : 0600; }
  /// Sets the permissions of a finished file. If a file exists at `replaced`, its permissions are
  /// copied, as far as the inputs allow.
  bool admit(int descriptor, const char *replaced) const;

private:
  bool anyone = true;
  /// When `anyone` is false, the one group that may read the output, if any.
  std::optional<gid_t> group;
};

} // namespace ckpt
