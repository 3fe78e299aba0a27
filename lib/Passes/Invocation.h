// A pass with the options that it is given, as in `strip-prefix{prefix=module.}`.
#pragma once

#include "Passes/CheckpointOption.h"
#include "Passes/Registry.h"

namespace ckpt {

struct Invocation {
  /// Any mistake is a UsageError.
  static Expected<Invocation> parse(StringRef text, const Registry &registry);
  /// `settings` is what stands between the braces.
  static Expected<Invocation> of(const Pass &pass, StringRef settings);

  /// What the pass refuses goes into the workspace's report.
  void run(Workspace &workspace) const;
  /// The other checkpoints that it reads, in the order of its options.
  std::vector<CheckpointOption> checkpoints() const;

  const Pass *pass;
  Direction direction = Direction::Up;
  /// For each option of the pass, the texts that it was given.
  SmallVector<std::vector<std::string>, 2> values;
  /// Whether this runs a rule's example. An example may open no file, so each `checkpoint` option
  /// holds a value in the text form instead of a path.
  bool isExample = false;
};

} // namespace ckpt
