// Plans a short list of `rename key` statements, in an order in which no keys collide.
#pragma once

#include "Infer/Patterns.h"

namespace ckpt::infer {

/// `moves` has a pair {old key, new key} for every key, including the keys that stay. Each scheme
/// has an old and a new pattern. Returns nullopt if no order is found, as when the moves form a
/// cycle.
std::optional<std::vector<Scheme>> planRenamings(std::vector<Keys> moves);

} // namespace ckpt::infer
