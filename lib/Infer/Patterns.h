// Finds the few patterns that stand for many keys, or for many pairs of keys.
#pragma once

#include "Infer/Links.h"

namespace ckpt::infer {

/// One segment of a pattern.
struct Segment {
  enum class Kind : uint8_t {
    Word,
    Number, ///< `stem{n}`, where the number is `scale * n + offset`.
    Choice, ///< `{m:a|b}`
    Rest,   ///< `{k*}`
  };
  auto operator<=>(const Segment &) const = default;

  Kind kind = Kind::Word;
  std::string stem;
  char variable = 0;
  int64_t scale = 1, offset = 0;
  std::vector<std::string> words;
};

using Pattern = std::vector<Segment>;
using Keys = std::vector<std::string>;

/// The key patterns of one statement. The first pattern binds the variables that the others use.
struct Scheme {
  /// Matches `key` against the first pattern, and returns the key that each pattern then gives.
  /// Empty if `key` does not match.
  Keys apply(StringRef key) const;
  /// The pattern at `index` as a string literal. With `binds`, each variable shows what it matches:
  /// `{n:int}` rather than `{n}`.
  std::string spell(size_t index, bool binds) const;

  std::vector<Pattern> patterns;
};

/// Finds schemes that produce all the `rows`, each of which has one key for each pattern. The
/// schemes match no key of `others`, unless that key starts a row.
std::vector<Scheme> generalize(const std::vector<Keys> &rows, const Keys &others);

} // namespace ckpt::infer
