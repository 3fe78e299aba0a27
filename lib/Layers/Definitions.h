// The inputs and the forward pass of each class of torch.nn. Each family has its own file.
#pragma once

#include "Layers/Layer.h"

namespace ckpt {

struct Definition {
  /// The names of classes, with spaces between. `#` stands for 1, 2 or 3.
  StringRef classes;
  Arrays (*inputs)(Layer &, const Probe &);
  Arrays (*forward)(Layer &, const Arrays &);
  /// How many of the inputs `forward` cannot do without.
  size_t arity = 1;
};

ArrayRef<Definition> activations();
ArrayRef<Definition> attention();
ArrayRef<Definition> containers();
ArrayRef<Definition> convolutions();
ArrayRef<Definition> dense();
ArrayRef<Definition> losses();
ArrayRef<Definition> norms();
ArrayRef<Definition> pools();
ArrayRef<Definition> recurrent();
ArrayRef<Definition> resampling();
ArrayRef<Definition> staticallyQuantized();
ArrayRef<Definition> dynamicallyQuantized();

/// Null if the evaluator does not know the class.
const Definition *definitionOf(StringRef kind, Quantization quantization = Quantization::None);

/// Runs the hooks with which torch.nn.utils computes a weight, and gives up on any other.
void applyHooks(Layer &layer);

/// Fails the run unless all of `values` lie from `low` to `high`. On a GPU, ATen checks such ranges
/// with assertions, and a failed assertion makes the device unusable.
inline bool requireRange(Layer &m, const Array &values, int64_t low, int64_t high, StringRef what) {
  if (values("ge.Scalar", low)("logical_and", values("le.Scalar", high))("all").item() == 0)
    m.run.fail(formatted("{0} is not between {1} and {2}", what, low, high));
  return m.run.problem.empty();
}

inline Arrays anyShape(Layer &, const Probe &probe) { return {probe.images(4, probe.rank - 2)}; }
inline Arrays anyChannels(Layer &m, const Probe &probe) { return {probe.images(4, m.rank())}; }

} // namespace ckpt
