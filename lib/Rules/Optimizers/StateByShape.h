// Finds the parameters of an optimizer that knows them only by their order.
#pragma once

#include "Rules/Optimizers/Slots.h"

namespace ckpt {

class ShapeAligner {
public:
  explicit ShapeAligner(const Workspace &workspace);

  /// Whether an entry can be a parameter. The buffers of torch's own layers, such as
  /// `running_mean`, cannot.
  bool canLearn(const KeySpace &space, const KeyEntry &entry) const;
  /// The positions of the entries that can be parameters. Tied entries count once.
  std::vector<size_t> candidates(const KeySpace &space) const;
  /// Sets each slot's `first` and `last` by matching shapes in order. Returns false if `space`
  /// cannot be the slots' model.
  bool align(Slots &slots, const KeySpace &space) const;

private:
  llvm::StringSet<> bufferNames;
};

} // namespace ckpt
