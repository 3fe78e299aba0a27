#include "Rules/Language/KeyPattern.h"

#include "Support/Errors.h"
#include "Support/Text.h"

#include "llvm/ADT/DenseMap.h"
#include "llvm/ADT/StringExtras.h"

#include <numeric>

namespace ckpt {
namespace {

using Segment = KeyPattern::Segment;
using Form = KeyPattern::Form;
using Segments = ArrayRef<Segment>;

/// Each `{p*}` multiplies the ways in which a key can be tried.
constexpr int mostOpenCaptures = 3;
constexpr size_t mostSegments = 64;

Error parseCapture(StringRef text, Segment &segment) {
  auto [formula, restriction] = text.split(':');
  uint32_t number = 0;
  if (formula = formula.trim(); formula.consume_front("-")) {
    segment.form = Form::FromEnd;
    if (formula.consumeInteger(10, number) || number == 0 ||
        !(formula.empty() || (formula.consume_front("-") && !formula.empty())))
      return fail("{{{0}} is not a capture; count from the end with {{-1} or {{-1-n}", text);
    segment.operand = number;
  } else if (!formula.consumeInteger(10, number)) {
    if (!(formula = formula.ltrim()).consume_front("*") || number == 0)
      return fail("{{{0}} is not a capture", text);
    segment.scale = number;
    segment.numeric = true;
  }
  formula = formula.ltrim();
  segment.name =
      formula.take_while([](char c) { return llvm::isAlnum(c) || c == '_' || !llvm::isASCII(c); });
  formula = formula.drop_front(segment.name.size()).ltrim();
  if (bool divides = formula.starts_with("/"); !segment.numeric && segment.form == Form::Plain &&
                                               !segment.name.empty() &&
                                               (divides || formula.starts_with("%"))) {
    if ((formula = formula.drop_front().ltrim()).consumeInteger(10, number) || number == 0)
      return fail("{{{0}} is not a capture; divide by a number, as in {{n/2}", text);
    segment.form = divides ? Form::Quotient : Form::Remainder;
    segment.operand = number;
    formula = formula.ltrim();
  }
  if (segment.form != Form::Plain) {
    segment.base = std::exchange(segment.name, text.str());
    segment.numeric = true;
  }
  if ((formula.starts_with("+") || formula.starts_with("-")) &&
      !formula.drop_front().trim().getAsInteger(10, number)) {
    segment.shift = formula[0] == '+' ? int64_t{number} : -int64_t{number};
    segment.numeric = true;
    formula = "";
  }
  segment.many = !segment.numeric && restriction.empty() && formula.consume_front("*");
  if (segment.name.empty() || !formula.empty())
    return fail("{{{0}} is not a capture; write {{n}, {{p*}, {{w:a|b}, {{n:int} or {{2*n+1}", text);
  if (restriction.trim() == "int")
    segment.numeric = true;
  else if (!restriction.empty())
    for (StringRef choice : llvm::split(restriction, '|'))
      segment.choices.push_back(choice.trim().str());
  return Error::success();
}

std::optional<int64_t> indexIn(StringRef text) {
  uint32_t index = 0;
  return text.getAsInteger(10, index) || std::to_string(index) != text
             ? std::nullopt
             : std::optional<int64_t>(index);
}

/// What one segment of a key gives a capture, if it fits.
std::optional<std::string> take(const Segment &segment, StringRef part) {
  if (!part.consume_front(segment.prefix) || !part.consume_back(segment.suffix) ||
      part.empty() != segment.name.empty())
    return std::nullopt;
  if (!segment.choices.empty() && !llvm::is_contained(segment.choices, part))
    return std::nullopt;
  if (!segment.numeric)
    return part.str();
  auto index = indexIn(part);
  if (!index || *index < segment.shift || (*index - segment.shift) % segment.scale != 0)
    return std::nullopt;
  return std::to_string((*index - segment.shift) / segment.scale);
}

/// The reverse of `take`. Nothing if the formula of a number gives no index.
std::optional<std::string> spell(const Segment &segment, StringRef value) {
  if (!segment.numeric)
    return (segment.prefix + value + segment.suffix).str();
  auto index = indexIn(value);
  __int128 computed = index ? __int128{*index} * segment.scale + segment.shift : -1;
  if (computed < 0 || computed > UINT32_MAX)
    return std::nullopt;
  return segment.prefix + std::to_string(static_cast<uint32_t>(computed)) + segment.suffix;
}

StringRef valueIn(const Captures &captures, StringRef name) {
  auto found = captures.find(name);
  return found == captures.end() ? StringRef() : found->second;
}

/// The number that a formula gives, or "". `length` serves if its capture has brought none along.
std::string numberFor(const Segment &segment, const Captures &captures, int64_t length) {
  auto base = segment.base.empty() ? 0 : indexIn(valueIn(captures, segment.base));
  if (!base)
    return "";
  if (!segment.base.empty())
    length = indexIn(valueIn(captures, "#" + segment.base)).value_or(length);
  return std::to_string(segment.form == Form::Quotient    ? *base / segment.operand
                        : segment.form == Form::Remainder ? *base % segment.operand
                                                          : length - segment.operand - *base);
}

size_t countFixed(Segments segments) {
  return llvm::count_if(segments, [](const Segment &segment) { return !segment.many; });
}

/// The text of some segments of one key, with the dots between them.
StringRef spanOf(ArrayRef<StringRef> parts) {
  return parts.empty()
             ? StringRef()
             : StringRef(parts.front().begin(), parts.back().end() - parts.front().begin());
}

/// One attempt to match a key. Each `{p*}` takes as few segments as it can.
class Attempt {
public:
  Attempt(Captures &captures, bool repeatsName) : captures(captures), repeatsName(repeatsName) {}

  bool match(Segments segments, ArrayRef<StringRef> parts) {
    if (segments.empty())
      return parts.empty();
    const Segment &segment = segments.front();
    if (segment.many)
      return matchMany(segments, parts);
    auto value = parts.empty() ? std::nullopt : take(segment, parts.front());
    return value && bind(segment.name, *value, segments.drop_front(), parts.drop_front());
  }

private:
  bool matchMany(Segments segments, ArrayRef<StringRef> parts) {
    StringRef name = segments.front().name;
    size_t fixed = countFixed(segments);
    if (parts.size() < fixed)
      return false;
    size_t most = parts.size() - fixed, least = fixed + 1 == segments.size() ? most : 0;
    auto takes = [&](size_t count) {
      return bind(name, spanOf(parts.take_front(count)), segments.drop_front(),
                  parts.drop_front(count));
    };
    if (auto known = captures.find(name); known != captures.end()) {
      size_t count = llvm::count(known->second, '.') + !known->second.empty();
      return count <= most && takes(count);
    }
    // What follows has failed on every shorter rest, and fails again unless it depends on a name.
    size_t untried = repeatsName ? 0 : failedRests.lookup(segments.size());
    for (size_t count = least; count <= most && parts.size() - count >= untried; ++count)
      if (takes(count))
        return true;
    failedRests[segments.size()] = std::max(untried, parts.size() + 1);
    return false;
  }

  bool bind(StringRef name, StringRef value, Segments segments, ArrayRef<StringRef> parts) {
    if (name.empty())
      return match(segments, parts);
    if (auto known = captures.find(name); known != captures.end())
      return known->second == value && match(segments, parts);
    // Copying a capture can wait for success, unless the rest of the pattern compares with it.
    if (repeatsName)
      captures.emplace(name, value);
    bool matches = match(segments, parts);
    if (matches)
      captures.emplace(name, value);
    else if (repeatsName)
      captures.erase(captures.find(name));
    return matches;
  }

  Captures &captures;
  bool repeatsName;
  /// For each `{p*}`, by its distance from the end: any rest of fewer segments has been tried.
  llvm::SmallDenseMap<size_t, size_t> failedRests;
};

/// The texts that a segment matches, if it matches only a few.
std::optional<SmallVector<std::string>> spellings(const Segment &segment) {
  if (segment.name.empty())
    return SmallVector<std::string>{segment.prefix};
  if (segment.choices.empty())
    return std::nullopt;
  SmallVector<std::string> all;
  for (const std::string &choice : segment.choices)
    all.push_back(segment.prefix + choice + segment.suffix);
  return all;
}

bool segmentsOverlap(const Segment &a, const Segment &b) {
  for (auto [few, other] : {std::pair{&a, &b}, {&b, &a}})
    if (auto texts = spellings(*few))
      return llvm::any_of(*texts, [&](StringRef text) { return take(*other, text).has_value(); });
  if (a.numeric && b.numeric)
    return a.prefix == b.prefix && a.suffix == b.suffix &&
           (a.shift - b.shift) % std::gcd(a.scale, b.scale) == 0;
  return (a.prefix.starts_with(b.prefix) || b.prefix.starts_with(a.prefix)) &&
         (a.suffix.ends_with(b.suffix) || b.suffix.ends_with(a.suffix));
}

bool segmentCovers(const Segment &a, const Segment &b) {
  if (auto texts = spellings(b))
    return llvm::all_of(*texts, [&](StringRef text) { return take(a, text).has_value(); });
  if (a.numeric)
    return a.form != Form::FromEnd && b.numeric &&
           std::tie(a.prefix, a.suffix, a.scale, a.shift) ==
               std::tie(b.prefix, b.suffix, b.scale, b.shift);
  return !spellings(a) && b.prefix.starts_with(a.prefix) && b.suffix.ends_with(a.suffix);
}

/// Aligns two patterns. A `{p*}` of `b` can take segments of `a` only if `mutual`.
bool align(Segments a, Segments b, bool mutual, bool (*agree)(const Segment &, const Segment &)) {
  std::vector<std::vector<bool>> aligned(a.size() + 2, std::vector<bool>(b.size() + 2));
  for (size_t i = a.size() + 1; i-- > 0;)
    for (size_t j = b.size() + 1; j-- > 0;) {
      bool inA = i < a.size(), inB = j < b.size();
      if ((inA && a[i].many) || (mutual && inB && b[j].many))
        aligned[i][j] = aligned[i + 1][j] || aligned[i][j + 1];
      else if (inA && inB)
        aligned[i][j] = !b[j].many && agree(a[i], b[j]) && aligned[i + 1][j + 1];
      else
        aligned[i][j] = !inA && !inB;
    }
  return aligned[0][0];
}

} // namespace

Expected<KeyPattern> KeyPattern::parse(StringRef text, Options options) {
  KeyPattern pattern;
  for (StringRef part : llvm::split(text, '.')) {
    bool isName = options && part.starts_with("{") && part.ends_with("}");
    auto given = isName ? options(part.drop_front().drop_back().rtrim('*')) : std::nullopt;
    pattern.text += (pattern.segments.empty() ? "" : ".") + given.value_or(part).str();
    if (given) {
      for (KeyPattern inner = TRY(parse(*given)); Segment &segment : inner.segments) {
        for (std::string *name : {&segment.name, &segment.base})
          name->insert(0, name->empty() ? "" : ".");
        pattern.segments.push_back(std::move(segment));
      }
      continue;
    }
    Segment &segment = pattern.segments.emplace_back();
    auto [prefix, rest] = part.split('{');
    auto [capture, suffix] = rest.split('}');
    if (part.empty())
      return fail("a segment of the pattern is empty");
    if (part.count('{') > 1 || part.count('{') != part.count('}') || prefix.contains('}'))
      return fail("the segment {0} must have one capture at most, in a pair of braces",
                  quote(part));
    if ((prefix + suffix).str().find('*') != std::string::npos)
      return fail("a pattern has no bare *; write {{n} for one segment or {{p*} for any number");
    segment.prefix = prefix;
    segment.suffix = suffix;
    if (prefix != part)
      TRY(parseCapture(capture, segment));
    if (segment.many && !(prefix.empty() && suffix.empty()))
      return fail("{{{0}} takes whole segments, so it must stand between dots", capture);
  }
  if (pattern.segments.size() > mostSegments ||
      llvm::count_if(pattern.segments, [](const Segment &segment) { return segment.many; }) >
          mostOpenCaptures)
    return fail("a pattern has at most {0} segments, and {1} of the form {{p*}", mostSegments,
                mostOpenCaptures);
  pattern.hasForms =
      llvm::any_of(pattern.segments, [](const Segment &each) { return each.form != Form::Plain; });
  pattern.repeatsName =
      pattern.hasForms || std::cmp_less(pattern.names().size(),
                                        llvm::count_if(pattern.segments, [](const Segment &each) {
                                          return !each.name.empty();
                                        }));
  return pattern;
}

bool KeyPattern::match(StringRef key, Captures &captures, Lengths lengths) const {
  SmallVector<StringRef, 12> parts;
  if (!key.empty())
    key.split(parts, '.');
  return Attempt(captures, repeatsName).match(segments, parts) &&
         (!(hasForms || lengths) || solve(captures, lengths));
}

/// Finds the captures that the numbers of the key stand for. With `lengths`, it also keeps how many
/// there are where each was found, under its name after a `#`.
bool KeyPattern::solve(Captures &captures, Lengths lengths) const {
  auto numberAt = [&](const Segment &segment) {
    return indexIn(captures[segment.name]).value_or(0);
  };
  auto give = [&](const std::string &name, __int128 number) {
    std::string text = std::to_string(static_cast<uint32_t>(number));
    return number >= 0 && number <= UINT32_MAX &&
           captures.emplace(name, text).first->second == text;
  };
  std::string start;
  for (const Segment &segment : segments) {
    int64_t length = lengths ? lengths(start + segment.prefix) : 0;
    if (lengths && !segment.many)
      captures.emplace("#" + (segment.form == Form::Plain ? segment.name : segment.base),
                       std::to_string(length));
    if (int64_t rest =
            segment.form == Form::FromEnd ? length - segment.operand - numberAt(segment) : 0;
        segment.form == Form::FromEnd &&
        !(segment.base.empty() ? rest == 0 : give(segment.base, rest)))
      return false;
    for (const Segment &other : segments)
      if (segment.form == Form::Quotient && other.form == Form::Remainder &&
          other.base == segment.base && other.operand == segment.operand &&
          (numberAt(other) >= segment.operand ||
           !give(segment.base, __int128{numberAt(segment)} * segment.operand + numberAt(other))))
        return false;
    std::string part =
        spell(segment, segment.name.empty() ? "" : captures[segment.name]).value_or("");
    start += part.empty() ? "" : part + ".";
  }
  // Where only one part of a number stands, it must agree with what is known of the whole.
  return llvm::all_of(segments, [&](const Segment &segment) {
    return segment.form == Form::Plain || segment.form == Form::FromEnd ||
           !captures.contains(segment.base) ||
           numberFor(segment, captures, 0) == captures[segment.name];
  });
}

Expected<std::string> KeyPattern::fill(const Captures &captures, Lengths lengths) const {
  std::string key;
  bool isFirst = true;
  for (const Segment &segment : segments) {
    StringRef name = segment.form == Form::Plain ? segment.name : segment.base;
    std::string value = valueIn(captures, name).str(), start = key + (isFirst ? "" : ".");
    auto part = spell(
        segment, segment.form == Form::Plain
                     ? value
                     : numberFor(segment, captures, lengths ? lengths(start + segment.prefix) : 0));
    if (!part)
      return fail("{0} gives no index{1}", quote(text),
                  name.empty() ? "" : formatted(" for {0} = {1}", name.ltrim('.'), quote(value)));
    if (!segment.many || !value.empty()) {
      key = start + *part;
      isFirst = false;
    }
  }
  return key;
}

bool KeyPattern::countsFromEnd() const {
  return llvm::any_of(segments, [](const Segment &each) { return each.form == Form::FromEnd; });
}

void KeyPattern::requireIndex(StringRef name) {
  for (Segment &segment : segments)
    segment.numeric |= segment.name == name && !segment.many;
}

KeyPattern::FixedText KeyPattern::fixedText(const Captures &captures) const {
  FixedText fixed;
  bool atStart = true;
  for (const Segment &segment : segments) {
    auto found = captures.find(segment.name);
    auto part = segment.name.empty()      ? segment.prefix
                : found != captures.end() ? spell(segment, found->second)
                                          : std::nullopt;
    if (part && part->empty() && segment.many)
      continue;
    atStart = atStart && part && !part->empty();
    if (atStart)
      fixed.start += (fixed.start.empty() ? "" : ".") + *part;
    else if (part)
      fixed.others.push_back(std::move(*part));
  }
  return fixed;
}

void KeyPattern::restrictLike(const KeyPattern &other) {
  for (Segment &segment : segments)
    for (const Segment &model : other.segments) {
      if (segment.name.empty() || segment.name != model.name)
        continue;
      segment.many |=
          model.many && segment.prefix.empty() && segment.suffix.empty() && !segment.numeric;
      segment.numeric |= model.numeric;
      if (segment.choices.empty() && !segment.numeric)
        segment.choices = model.choices;
    }
}

bool KeyPattern::overlaps(const KeyPattern &other) const {
  return align(segments, other.segments, /*mutual=*/true, segmentsOverlap);
}

bool KeyPattern::covers(const KeyPattern &other) const {
  return align(segments, other.segments, /*mutual=*/false, segmentCovers);
}

bool KeyPattern::takesAnyName() const {
  return llvm::all_of(segments, [](const Segment &each) {
    return each.prefix.empty() && each.suffix.empty() && each.choices.empty() && !each.numeric;
  });
}

SmallVector<StringRef> KeyPattern::names() const {
  SmallVector<StringRef> all;
  for (const Segment &segment : segments)
    if (StringRef name = segment.form == Form::Plain ? segment.name : segment.base;
        !name.empty() && !llvm::is_contained(all, name))
      all.push_back(name);
  return all;
}

size_t KeyPattern::leastSegments() const { return countFixed(segments); }

std::string KeyPattern::resembling(ArrayRef<StringRef> parts) const {
  SmallVector<StringRef> result;
  size_t spare = parts.size() - std::min(parts.size(), leastSegments());
  ArrayRef<StringRef> rest = parts;
  for (const Segment &segment : segments) {
    ArrayRef<StringRef> taken = rest.take_front(segment.many ? std::exchange(spare, 0) : 1);
    rest = rest.drop_front(taken.size());
    if (segment.name.empty())
      result.push_back(segment.prefix);
    else if (!taken.empty())
      result.push_back(spanOf(taken));
  }
  return llvm::join(result, ".");
}

} // namespace ckpt
