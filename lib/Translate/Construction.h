// Writes the classes of an archive's modules, their constructors, and `load()`.
#pragma once

#include "Translate/Loading.h"

namespace ckpt::translate {

/// Defines the classes in `sources`, fills `weights`, and gives the function `load`.
Expected<syntax::Statement> construct(const std::deque<Instance> &instances, Phrases &phrases,
                                      Lowering &lowering, Sources &sources, Weights &weights);

} // namespace ckpt::translate
