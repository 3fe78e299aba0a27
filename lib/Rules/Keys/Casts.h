// Keeps the casts of one pass or statement from spoiling an optimizer, and records them.
#pragma once

#include "IR/Walk.h"
#include "Rules/Run/PassReporter.h"

namespace ckpt {

class Casts {
public:
  static Expected<Casts> prepare(PassReporter &reporter);

  /// Whether a tensor is an optimizer's state, whose small second moments would become zero.
  bool spares(const Tensor &tensor) const {
    return tensor.storage() && state.lookup(tensor.storage());
  }

  /// Has the cast of `original` judged once its elements are read. `result` holds them.
  void record(const Tensor &original, const Tensor &result, StringRef path);
  /// A recorded copy of `tensor` in another type.
  Expected<Tensor *> cast(Tensor &tensor, const DType &dtype, StringRef path);

  /// An optimizer saved whole steps only if its moments have the type of their parameters. They
  /// follow a cast that rounds nothing, and any other is refused.
  Error finish();

private:
  explicit Casts(PassReporter &reporter)
      : reporter(reporter), firstNewId(reporter.workspace.graph.make<None>()->id) {}

  PassReporter &reporter;
  uint32_t firstNewId;
  SideTable<bool> state;
};

} // namespace ckpt
