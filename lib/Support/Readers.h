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
  /// Those who can read all of `inputs`. An input that `output` replaces has its say by that.
  Readers(ArrayRef<std::string> inputs, StringRef output);

  /// Creates a file with this mode, so that nobody can open it too early.
  mode_t firstMode() const { return anyone ? 0666 : 0600; }
  /// Gives a finished file its permissions. They are those of the file at `replaced`, if there is
  /// one, as far as the inputs allow.
  bool admit(int descriptor, const char *replaced) const;

private:
  bool anyone = true;
  /// If not anyone may: the one group that may.
  std::optional<gid_t> group;
};

} // namespace ckpt
