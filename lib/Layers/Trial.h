// Runs the same layer or optimizer from two files on the same inputs, and compares the results.
#pragma once

#include "Aten/Distance.h"
#include "Layers/Layer.h"

namespace ckpt {

struct Trial {
  enum class Outcome : uint8_t { NotRun, Same, Different };

  Outcome outcome = Outcome::NotRun;
  /// Why it was not run, or what differs.
  std::string message;
  /// What could not be compared, though the rest was.
  std::string gap;
  std::optional<Distance> distance;
  /// The options whose meaning the evaluator took into account.
  llvm::StringSet<> consulted;
};

/// One file's layer or optimizer. Each attempt starts from a copy of `blank`.
struct Subject {
  Value *value;
  const Run &blank;
};

/// Compares the layers in eval mode, then in train mode with their gradients, and then in eval mode
/// again with the state that training left.
Trial tryLayers(Subject a, Subject b);

/// Compares two steps from seeded parameters and gradients, for each parameter that has a state. If
/// the parameters were edited, `ported` is optimizer `a` with its state edited to match. That state
/// is then stepped with the options of `a`.
Trial tryOptimizers(Subject a, Subject b, Value *ported);

/// The learning rates and momenta of the next thousand steps.
Trial trySchedulers(Subject a, Subject b);

} // namespace ckpt
