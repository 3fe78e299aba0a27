// Records the casts of one pass or statement, and keeps them from breaking an optimizer.
#pragma once

#include "IR/Walk.h"
#include "Rules/Run/PassReporter.h"

namespace ckpt {

class Casts {
public:
  static Expected<Casts> prepare(PassReporter &reporter);

  /// Whether `tensor` is optimizer state, which a cast should skip: its small second moments would
  /// become zero.
  bool spares(const Tensor &tensor) const {
    return tensor.storage() && state.lookup(tensor.storage());
  }

  /// Records that `result` is a cast of `original`, so that the loss is checked when the elements
  /// are read.
  void record(const Tensor &original, const Tensor &result, StringRef path);
  /// Casts `tensor` to `dtype`, and records the cast.
  Expected<Tensor *> cast(Tensor &tensor, const DType &dtype, StringRef path);

  /// An optimizer that is saved whole can step only if its moments have the dtype of their
  /// parameters. This casts the moments to match if that rounds nothing, and refuses otherwise.
  Error finish();

private:
  explicit Casts(PassReporter &reporter)
      : reporter(reporter), firstNewId(reporter.workspace.graph.make<None>()->id) {}

  PassReporter &reporter;
  uint32_t firstNewId;
  SideTable<bool> state;
};

} // namespace ckpt
