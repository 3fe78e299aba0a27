// What the next step of each optimizer of torch.optim does to one parameter.
#pragma once

#include "Layers/Layer.h"

namespace ckpt {

/// The class names of one optimizer in two files, as in "Adam". A name is empty if the evaluator
/// cannot step that class. A state dict does not name its class, so it is loaded into the class
/// that the first file's options suggest.
std::pair<StringRef, StringRef> kindsOfOptimizers(Value *a, Value *b, const Run &ofB);

/// The state of each parameter of each group, in order. A parameter without one has a null table.
std::vector<std::vector<Table>> statesOf(const OptimizerView &optimizer);

class Stepper {
public:
  /// What an optimizer holds for one parameter.
  struct Saved {
    Table group, state;
  };

  /// It steps the first `count` elements.
  Stepper(Run &run, StringRef kind, Saved saved, uint64_t count);

  /// The parameter, flat, after one more step.
  Array step(Array parameter, Array gradient);

  /// Before 1.3, Adam adds `eps` before the bias correction, which moves each step very slightly.
  bool addsEpsEarly() const;

private:
  Array &moment(StringRef name, double initial = 0);
  double scalar(StringRef name, double initial);
  /// Moves a running average towards `sample`.
  Array average(StringRef name, double keep, const Array &sample);
  bool decouplesDecay() const;

  Array sgd(const Array &gradient);
  Array adam(const Array &gradient);
  Array rmsprop(const Array &gradient);
  Array rprop(const Array &gradient);
  Array asgd(const Array &parameter, const Array &gradient);

  Run &run;
  StringRef kind;
  Options options, state;
  uint64_t count;
  llvm::StringMap<Array> moments;
  double steps, muProduct, eta = 0;
};

} // namespace ckpt
