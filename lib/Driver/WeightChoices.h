// Proposes passes that keep a file's weights and drop what surrounds them.
#pragma once

#include "Driver/Advice.h"

namespace ckpt {

/// Alternative lists of `--pass` options. None has been tried on the file yet.
struct WeightChoices {
  /// Choices that keep all the models and state dicts that seem to be the weights. The choices that
  /// keep more of the rest of the file come first.
  std::vector<Options> forAll;
  /// Choices that keep only one model or state dict. The largest comes first.
  std::vector<Options> forOne;
};

WeightChoices findWeightChoices(Graph &graph);

} // namespace ckpt
