// A pass with the options that it is given, as in `strip-prefix{prefix=module.}`.
#pragma once

#include "Passes/Registry.h"

namespace ckpt {

struct Invocation {
  /// Any mistake is a UsageError.
  static Expected<Invocation> parse(StringRef text, const Registry &registry);
  /// `settings` is what stands between the braces.
  static Expected<Invocation> of(const Pass &pass, StringRef settings);

  /// What the pass refuses goes into the workspace's report.
  void run(Workspace &workspace) const;

  const Pass *pass;
  Direction direction = Direction::Up;
  /// For each option of the pass, its text if it was given.
  SmallVector<std::optional<std::string>, 2> values;
};

} // namespace ckpt
