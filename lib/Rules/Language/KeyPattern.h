// Patterns over dotted keys, which also serve as templates for new keys.
#pragma once

#include "Support/LLVM.h"

#include <map>
#include <optional>
#include <string>

namespace ckpt {

using Captures = std::map<std::string, std::string, std::less<>>;

/// Matches a whole key, segment by segment. `{n}` takes one segment, or the rest of one after and
/// before fixed text; `{p*}` takes any number; `{w:weight|bias}` takes one of those words;
/// `{n:int}`, `{n+1}` and `{2*n-1}` take a number.
class KeyPattern {
public:
  struct Segment {
    std::string prefix, name, suffix;
    SmallVector<std::string, 0> choices;
    bool many = false, numeric = false;
    int64_t scale = 1, shift = 0;
  };

  static Expected<KeyPattern> parse(StringRef text);

  /// Adds to `captures`. A name that is there already must match its value.
  bool match(StringRef key, Captures &captures) const;
  Expected<std::string> fill(const Captures &captures) const;

  /// The whole segments that every key has which matches with these captures.
  struct FixedText {
    std::string start;
    SmallVector<std::string> others;
  };
  FixedText fixedText(const Captures &captures) const;

  /// Takes over what `other` says of the captures that the two share.
  void restrictLike(const KeyPattern &other);
  /// Whether some key could match both.
  bool overlaps(const KeyPattern &other) const;
  /// Whether every key that matches `other` matches this.
  bool covers(const KeyPattern &other) const;

  SmallVector<StringRef> names() const;
  /// Whether it is all captures, which ask for no word or number.
  bool takesAnyName() const;
  /// How many segments a key that matches has at least.
  size_t leastSegments() const;
  /// The pattern with its captures taken from the same segments of a key, to compare with that key.
  std::string resembling(ArrayRef<StringRef> parts) const;

  std::string text;

private:
  SmallVector<Segment, 0> segments;
  bool repeatsName = false;
};

} // namespace ckpt
