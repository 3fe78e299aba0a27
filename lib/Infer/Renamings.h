// Writes the statements that take keys to their new names, few and in an order that works.
#pragma once

#include "Infer/Patterns.h"

namespace ckpt::infer {

/// `moves` has each key, and where it is to go; some stay. Each scheme has two patterns. Gives
/// nothing if the moves go round in a circle.
std::optional<std::vector<Scheme>> planRenamings(std::vector<Keys> moves);

} // namespace ckpt::infer
