// Takes stock of what a file holds.
#pragma once

#include "Passes/Registry.h"

#include <set>

namespace ckpt {

struct Import {
  std::string module, name;
  /// The harm that this import can do when the file is loaded. Empty unless it is known to be
  /// dangerous.
  StringRef hazard;
};

struct Contents {
  /// The devices that not every machine has.
  std::vector<std::string> accelerators() const;

  /// As in "model", "state dict" or "training checkpoint".
  StringRef kind;
  /// The class of a model, or the keys of a checkpoint.
  std::string detail;
  uint64_t tensors = 0, bytes = 0;
  /// The number of elements in parameters, or in state dicts if there are no parameters. Tied
  /// tensors count once.
  uint64_t parameters = 0;
  std::set<std::string> dtypes, devices;
  std::vector<Import> imports;
};

Contents takeStock(Graph &graph, const Registry &registry);

} // namespace ckpt
