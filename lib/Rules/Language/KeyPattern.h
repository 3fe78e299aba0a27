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
/// `{n:int}`, `{n+1}` and `{2*n-1}` take a number. `{n/2}` and `{n%2}` take its two parts, and
/// `{-1}` and `{-1-n}` count from the end.
class KeyPattern {
public:
  /// How the number in a segment follows from the capture `base`.
  enum class Form : uint8_t { Plain, Quotient, Remainder, FromEnd };
  struct Segment {
    /// Unless the form is plain, `name` is the text of its formula.
    std::string prefix, name, suffix, base;
    Form form = Form::Plain;
    int64_t operand = 0;
    SmallVector<std::string, 0> choices;
    bool many = false, numeric = false;
    int64_t scale = 1, shift = 0;
  };

  /// Gives the pattern that a name stands for, if it stands for one. That takes the place of a
  /// segment `{name}`, and its captures get a dot before their names, so they meet no variable.
  using Options = function_ref<std::optional<StringRef>(StringRef name)>;
  static Expected<KeyPattern> parse(StringRef text, Options options = nullptr);

  /// One more than the highest number that follows this text in any key.
  using Lengths = function_ref<int64_t(StringRef start)>;

  /// Adds to `captures`. A name that is there already must match its value.
  bool match(StringRef key, Captures &captures, Lengths lengths = nullptr) const;
  Expected<std::string> fill(const Captures &captures, Lengths lengths = nullptr) const;
  /// If so, `match` and `fill` need `lengths`.
  bool countsFromEnd() const;
  /// Lets a capture take only numbers.
  void requireIndex(StringRef name);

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
  bool solve(Captures &captures, Lengths lengths) const;

  SmallVector<Segment, 0> segments;
  bool repeatsName = false, hasForms = false;
};

} // namespace ckpt
