// The bounds on what an input may ask for. docs/reference/safety.md lists them for users.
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
/// Bytes in the name of a module, class, device or storage, which is copied wherever it is used.
constexpr uint64_t nameBytes = 1 << 10;
/// A file's Budget is `baseValues`, plus `valuesPerByte` for each byte of the file.
constexpr uint64_t baseValues = 1 << 23, valuesPerByte = 8;
/// Distinct classes and functions in a file, each of which is looked up in every release.
constexpr uint64_t globals = 1 << 13;
/// Opcodes of one pickle, whatever its size.
constexpr uint64_t opcodes = 1 << 30;
/// Inflating a zip archive, or writing out tensors that share or repeat their elements, may produce
/// `growthRatio` bytes for each input byte, plus `growthBytes`.
constexpr uint64_t growthRatio = 100, growthBytes = uint64_t{2} << 30;
/// Arithmetic may take `effortRatio` steps for each input byte, plus `effortSteps`.
constexpr uint64_t effortRatio = 1 << 10, effortSteps = uint64_t{1} << 33;
/// The text of a rule file or pack, with all that it includes.
constexpr uint64_t ruleBytes = 4 << 20;
/// The tokens of one rule file, and the names in scope at any one place in it.
constexpr uint64_t ruleTokens = 1 << 18, ruleNames = 1000;
/// The code of a TorchScript archive, and the tokens of one of its lines.
constexpr uint64_t scriptBytes = 16 << 20, lineTokens = 1 << 18;
/// The nesting depth of brackets, blocks and submodules in TorchScript, and that of loops. Python
/// has similar limits.
constexpr unsigned scriptNesting = 64, scriptLoops = 18;
/// The parts of one TorchScript type.
constexpr uint64_t typeParts = 1 << 12;
/// Digits of an integer written in decimal, whose conversion is quadratic. CPython's own limit.
constexpr unsigned decimalDigits = 4300;
/// Elements of a list that a rule computes, or that stands for a tensor.
constexpr uint64_t listLength = 1 << 26;
/// The header of a safetensors file, as in that format's own reader, and an index of shards.
constexpr uint64_t jsonBytes = 100'000'000;
/// Members of one JSON object in a safetensors header or an index of shards.
constexpr uint64_t jsonMembers = 1 << 20;
/// Expressions evaluated by one pass.
constexpr uint64_t ruleSteps = 1 << 28;
/// The search for options to suggest stops once its trial conversions have processed this many
/// values.
constexpr uint64_t searchWork = 1 << 24;

} // namespace ckpt::limits
