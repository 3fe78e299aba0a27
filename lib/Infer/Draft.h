// Writes links as the statements of a pass.
#pragma once

#include "Infer/Patterns.h"

namespace ckpt::infer {

struct Draft {
  /// Comments that list the guessed and unpaired keys, followed by the statements.
  std::vector<std::string> lines;
  /// The input for the pass's example: old tensors, shrunk as far as possible, and chosen so that
  /// each statement matches one.
  Weights example;
};

Draft writeDraft(const Weights &olds, const Weights &news, const Links &links);

std::string textOfPass(StringRef name, StringRef summary, ArrayRef<std::string> lines);

/// Returns comments such as `// unsure "a.{n:int}": why` that cover `keys`, which are keys of the
/// new model. `word` is the first word of each comment.
std::vector<std::string> admit(StringRef word, const Keys &keys, const Weights &news,
                               StringRef why);

} // namespace ckpt::infer
