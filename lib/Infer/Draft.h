// Writes links as the statements of a pass.
#pragma once

#include "Infer/Patterns.h"

namespace ckpt::infer {

struct Draft {
  /// The comments that admit what is guessed or unpaired, and then the statements.
  std::vector<std::string> lines;
  /// Old tensors in their least shapes, among which each statement finds something.
  Weights example;
};

Draft writeDraft(const Weights &olds, const Weights &news, const Links &links);

std::string textOfPass(StringRef name, StringRef summary, ArrayRef<std::string> lines);

/// Comments such as `// unsure "a.{n:int}": why`, for these keys of the new model.
std::vector<std::string> admit(StringRef word, const Keys &keys, const Weights &news,
                               StringRef why);

} // namespace ckpt::infer
