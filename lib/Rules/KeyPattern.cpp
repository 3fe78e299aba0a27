#include "Rules/KeyPattern.h"

#include "Support/Errors.h"
#include "Support/Text.h"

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

bool matchFrom(Segments segments, ArrayRef<StringRef> parts, Captures &captures) {
  if (segments.empty())
    return parts.empty();
  const Segment &segment = segments.front();
  auto bind = [&](const std::string &value, size_t used) {
    if (segment.name.empty())
      return matchFrom(segments.drop_front(), parts.drop_front(used), captures);
    auto [known, isNew] = captures.try_emplace(segment.name, value);
    if (known->second == value &&
        matchFrom(segments.drop_front(), parts.drop_front(used), captures))
      return true;
    if (isNew)
      captures.erase(known);
    return false;
  };
  if (!segment.many) {
    auto value = parts.empty() ? std::nullopt : take(segment, parts.front());
    return value && bind(*value, 1);
  }
  size_t fixed = llvm::count_if(segments, [](const Segment &later) { return !later.many; });
  if (parts.size() < fixed)
    return false;
  size_t most = parts.size() - fixed;
  for (size_t used = fixed + 1 == segments.size() ? most : 0; used <= most; ++used)
    if (bind(llvm::join(parts.take_front(used), "."), used))
      return true;
  return false;
}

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
  return pattern;
}

bool KeyPattern::match(StringRef key, Captures &captures) const {
  SmallVector<StringRef, 12> parts;
  if (!key.empty())
    key.split(parts, '.');
  return matchFrom(segments, parts, captures);
}

Expected<std::string> KeyPattern::fill(const Captures &captures) const {
  SmallVector<std::string> parts;
  for (const Segment &segment : segments) {
    auto found = captures.find(segment.name);
    std::string value = found == captures.end() ? "" : found->second;
    if (segment.numeric) {
      auto index = indexIn(value);
      __int128 computed = index ? __int128{*index} * segment.scale + segment.shift : -1;
      if (computed < 0 || computed > UINT32_MAX)
        return fail("{0} gives no index for {1} = {2}", quote(text), segment.name, quote(value));
      value = std::to_string(static_cast<uint32_t>(computed));
    }
    if (!segment.many || !value.empty())
      parts.push_back(segment.prefix + value + segment.suffix);
  }
  return llvm::join(parts, ".");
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

std::string KeyPattern::resembling(StringRef key) const {
  SmallVector<StringRef> parts, result;
  key.split(parts, '.');
  size_t fixed = llvm::count_if(segments, [](const Segment &segment) { return !segment.many; });
  size_t spare = parts.size() - std::min(parts.size(), fixed);
  ArrayRef<StringRef> rest = parts;
  for (const Segment &segment : segments) {
    ArrayRef<StringRef> taken = rest.take_front(segment.many ? std::exchange(spare, 0) : 1);
    rest = rest.drop_front(taken.size());
    if (segment.name.empty())
      result.push_back(segment.prefix);
    else
      llvm::append_range(result, taken);
  }
  return llvm::join(result, ".");
}

} // namespace ckpt
