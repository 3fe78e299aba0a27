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

/// The keys that one statement names. The first pattern binds the variables of the others.
struct Scheme {
  /// The keys for a key that the first pattern matches; or none.
  Keys apply(StringRef key) const;
  /// In quotes. One that binds its variables says what they take.
  std::string spell(size_t index, bool binds) const;

  std::vector<Pattern> patterns;
};

/// Schemes that give each of `rows`, and match no other key of `others`.
std::vector<Scheme> generalize(const std::vector<Keys> &rows, const Keys &others);

} // namespace ckpt::infer
