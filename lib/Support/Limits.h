// The bounds on what an input may ask for. docs/formats.md lists them for users.
#pragma once

#include <cstdint>

namespace ckpt::limits {
/// Payloads move in pieces of this size, which fit a core's second-level cache.
constexpr uint64_t chunkBytes = 512 << 10;
constexpr unsigned tensorRank = 64;
/// Checkpoints stored inside the bytes of a checkpoint.
constexpr unsigned archiveDepth = 4;
/// Brackets in `.ckir` and `.rules` text, and edits stacked on one storage.
constexpr unsigned nesting = 200;
/// Digits of an integer written in decimal, whose conversion is quadratic. CPython's own limit.
constexpr unsigned decimalDigits = 4300;
/// Elements of a list that a rule computes, or that stands for a tensor.
constexpr uint64_t listLength = 1 << 26;
/// The header of a safetensors file, as in that format's own reader, and an index of shards.
constexpr uint64_t jsonBytes = 100'000'000;
/// Members of one object in either.
constexpr uint64_t jsonMembers = 1 << 20;
/// What a broadcast tensor may grow by, in a format that has no strides.
constexpr uint64_t broadcastBytes = 1 << 30;
/// Expressions evaluated by one pass.
constexpr uint64_t ruleSteps = 1 << 28;
} // namespace ckpt::limits
