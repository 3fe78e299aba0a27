// Patterns over dotted keys, which also serve as templates for new keys.
#pragma once

#include "Support/LLVM.h"

#include <map>
#include <optional>
#include <string>

namespace ckpt {

using Captures = std::map<std::string, std::string, std::less<>>;

/// Matches a whole key, segment by segment. Segments are separated by dots.
/// - `{n}` captures one segment, or part of one, as in `conv{n}`.
/// - `{p*}` captures any number of segments.
/// - `{w:weight|bias}` captures one of those words.
/// - `{n:int}`, `{n+1}` and `{2*n-1}` match a number.
/// - `{n/2}` and `{n%2}` match the quotient and the remainder of the number n.
/// - `{-1}` and `{-1-n}` count from the end: `layers.{-1}` is the last layer.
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

  /// Returns the pattern that a pass option of this name holds, if there is one. That pattern
  /// replaces the segment `{name}`. Its captures get a dot before their names, so that they cannot
  /// clash with a variable.
  using Options = function_ref<std::optional<StringRef>(StringRef name)>;
  static Expected<KeyPattern> parse(StringRef text, Options options = nullptr);

  /// Returns one more than the highest number that follows `start` in any key. For "layers.", that
  /// is the number of layers.
  using Lengths = function_ref<int64_t(StringRef start)>;

  /// Adds what the key captures to `captures`. A name that is there already must capture the same
  /// value.
  bool match(StringRef key, Captures &captures, Lengths lengths = nullptr) const;
  Expected<std::string> fill(const Captures &captures, Lengths lengths = nullptr) const;
  /// If this is true, `match` and `fill` need `lengths`.
  bool countsFromEnd() const;
  /// Lets a capture take only numbers.
  void requireIndex(StringRef name);

  /// The segments that every matching key must contain, given some captures. `start` has the
  /// leading ones, joined by dots, and `others` has the rest.
  struct FixedText {
    std::string start;
    SmallVector<std::string> others;
  };
  FixedText fixedText(const Captures &captures) const;

  /// Copies the restrictions of `other`, such as `:int`, to the captures that the two patterns
  /// share.
  void restrictLike(const KeyPattern &other);
  /// Whether some key could match both.
  bool overlaps(const KeyPattern &other) const;
  /// Whether every key that matches `other` matches this.
  bool covers(const KeyPattern &other) const;

  SmallVector<StringRef> names() const;
  /// Whether every segment is an unrestricted capture, such as `{n}` or `{p*}`.
  bool takesAnyName() const;
  /// How many segments a key that matches has at least.
  size_t leastSegments() const;
  /// The pattern with each capture replaced by the corresponding segments of a key, given as
  /// `parts`. Comparing the result with that key shows how nearly the key matches.
  std::string resembling(ArrayRef<StringRef> parts) const;

  std::string text;

private:
  bool solve(Captures &captures, Lengths lengths) const;

  SmallVector<Segment, 0> segments;
  bool repeatsName = false, hasForms = false;
};

} // namespace ckpt
