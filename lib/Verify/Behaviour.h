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
  /// A fraction of each output's largest magnitude, or of 1 if the magnitude is below 1.
  double tolerance = 1e-4;
};

/// This executes whatever code the files name. Fails with CannotCheck if the first file does not
/// run.
Error compareBehaviour(std::array<StringRef, 2> files, const BehaviourRequest &request,
                       Engine &engine, Judgement &judgement);

} // namespace ckpt
