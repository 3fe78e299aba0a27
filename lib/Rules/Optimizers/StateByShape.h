// Finds the parameters of an optimizer that knows them only by their order.
#pragma once

#include "Rules/Optimizers/Slots.h"

namespace ckpt {

class ShapeAligner {
public:
  explicit ShapeAligner(const Workspace &workspace);

  /// Whether an entry can be a parameter, which torch's own buffers cannot.
  bool canLearn(const KeySpace &space, const KeyEntry &entry) const;
  /// The entries that can be parameters. Tied ones count once.
  std::vector<size_t> candidates(const KeySpace &space) const;
  /// Finds the range of entries that each slot can be; false if the space is not their model.
  bool align(Slots &slots, const KeySpace &space) const;

private:
  llvm::StringSet<> bufferNames;
};

} // namespace ckpt
