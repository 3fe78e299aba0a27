// Finds the cause and the cure of an error that PyTorch printed.
#pragma once

#include "Passes/Registry.h"

namespace ckpt {

struct Explanation {
  std::string cause, cure;
};

/// Takes a message or a whole traceback. The `explain` declaration that fits the most of it wins.
/// `file` stands in the commands of the cure.
std::optional<Explanation> explain(const Registry &registry, StringRef message, StringRef file);

} // namespace ckpt
