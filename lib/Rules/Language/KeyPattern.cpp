#include "Rules/Language/KeyPattern.h"

#include "Support/Errors.h"
#include "Support/Text.h"

#include "llvm/ADT/DenseMap.h"
#include "llvm/ADT/StringExtras.h"

#include <numeric>

namespace ckpt {
namespace {

using Segment = KeyPattern::Segment;
using Segments = ArrayRef<Segment>;

/// Each `{p*}` multiplies the ways in which a key can be tried.
constexpr int mostOpenCaptures = 3;
constexpr size_t mostSegments = 64;

Error parseCapture(StringRef text, Segment &segment) {
  auto [formula, restriction] = text.split(':');
  uint32_t number = 0;
  if (!(formula = formula.trim()).consumeInteger(10, number)) {
    if (!(formula = formula.ltrim()).consume_front("*") || number == 0)
      return fail("{{{0}} is not a capture", text);
    segment.scale = number;
    segment.numeric = true;
  }
  formula = formula.ltrim();
  segment.name =
      formula.take_while([](char c) { return llvm::isAlnum(c) || c == '_' || !llvm::isASCII(c); });
  formula = formula.drop_front(segment.name.size()).ltrim();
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
    return b.numeric && std::tie(a.prefix, a.suffix, a.scale, a.shift) ==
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

Expected<KeyPattern> KeyPattern::parse(StringRef text) {
  KeyPattern pattern;
  pattern.text = text;
  for (StringRef part : llvm::split(text, '.')) {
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
  pattern.repeatsName = std::cmp_less(
      pattern.names().size(),
      llvm::count_if(pattern.segments, [](const Segment &each) { return !each.name.empty(); }));
  return pattern;
}

bool KeyPattern::match(StringRef key, Captures &captures) const {
  SmallVector<StringRef, 12> parts;
  if (!key.empty())
    key.split(parts, '.');
  return Attempt(captures, repeatsName).match(segments, parts);
}

Expected<std::string> KeyPattern::fill(const Captures &captures) const {
  SmallVector<std::string> parts;
  for (const Segment &segment : segments) {
    auto found = captures.find(segment.name);
    StringRef value = found == captures.end() ? StringRef() : found->second;
    auto part = spell(segment, value);
    if (!part)
      return fail("{0} gives no index for {1} = {2}", quote(text), segment.name, quote(value));
    if (!segment.many || !value.empty())
      parts.push_back(std::move(*part));
  }
  return llvm::join(parts, ".");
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
    if (!segment.name.empty() && !llvm::is_contained(all, segment.name))
      all.push_back(segment.name);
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
