// Keeps the traces of one match clause, and finds the one that fits a subject.
#pragma once

#include "Rules/Run/Trace.h"

namespace ckpt {

class TraceBook {
public:
  /// The trace that stands for a run on `subject`, or null.
  const Trace *find(Trace::Subject subject) {
    // Neighbours are mostly alike, or take turns as a weight and its bias do.
    for (const Trace *known : recent)
      if (known && known->isKinOf(subject) && known->fits(subject))
        return known;
    return search(subject);
  }

  /// Runs `interpret`, and gives it a trace to fill if one is worth recording for `subject`. It
  /// returns whether the trace is whole. The result is the trace that was kept, or null.
  Expected<const Trace *> learn(Trace::Subject subject, const Graph &graph,
                                function_ref<Expected<bool>(Trace *)> interpret);

private:
  struct Family {
    SmallVector<std::unique_ptr<Trace>, 1> traces;
    /// Those that were given up count too.
    size_t recordings = 0;
  };

  const Trace *search(Trace::Subject subject);

  llvm::DenseMap<Trace::Kin, Family> families;
  std::array<const Trace *, 2> recent{};
};

} // namespace ckpt
