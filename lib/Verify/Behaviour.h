// The level `behaviour`: two real interpreters load the files and run them.
#pragma once

#include "Passes/Registry.h"
#include "Verify/Judgement.h"

#include <array>

namespace ckpt {

struct BehaviourRequest {
  std::array<std::string, 2> interpreters;
  /// A checkpoint of the model's arguments, and a Python file; one of them may be empty.
  std::string input, code;
  /// A share of each output's largest magnitude, or of 1 if that is smaller.
  double tolerance = 1e-4;
};

/// This runs whatever the files name. If the first one does not run, that is CannotCheck.
Error compareBehaviour(std::array<StringRef, 2> files, const BehaviourRequest &request,
                       const Registry &registry, Engine &engine, Judgement &judgement);

} // namespace ckpt
