// What the next step of L-BFGS does to all the parameters, as one flat vector.
#pragma once

#include "Layers/Layer.h"

namespace ckpt {

class Lbfgs {
public:
  /// The loss at a point, and its gradient.
  using Closure = function_ref<std::pair<double, Array>(const Array &)>;

  /// It works on at most the first `most` elements.
  Lbfgs(Run &run, const OptimizerView &optimizer, uint64_t most);

  /// How many elements the parameters of `step` have.
  int64_t size() const { return static_cast<int64_t>(count); }
  /// Whether the optimizer uses a line search. The search is not run: `step` ends after the first
  /// point that the search would try.
  bool searches() const { return options.has("line_search_fn"); }

  Array step(Array parameters, Closure closure);

private:
  /// One iteration's change of the gradient and of the parameters.
  struct Memory {
    Array change, move;
  };

  Array vectorOf(Value *value, StringRef name);
  void recall();
  void remember(const Array &change, const Array &move);
  Array directionFor(const Array &gradient);

  Run &run;
  Options options;
  bool keyedByName;
  Options state;
  uint64_t count;
  std::vector<Memory> history;
  /// For each entry of `history`, 1 / dot(change, move).
  std::vector<double> curvatures;
  double scale = 1;
};

} // namespace ckpt
