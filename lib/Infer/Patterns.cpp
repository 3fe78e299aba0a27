#include "Infer/Patterns.h"

#include "Support/Text.h"

#include "llvm/ADT/MapVector.h"
#include "llvm/ADT/StringExtras.h"
#include "llvm/ADT/StringMap.h"
#include "llvm/ADT/StringSet.h"

#include <map>

namespace ckpt::infer {
namespace {

using K = Segment::Kind;
using Row = std::vector<NumberedKey>;
using Rows = std::vector<const Row *>;

constexpr StringRef numberNames = "nijlrstuv", wordNames = "mwxyz";
/// Beyond so many schemes, none are merged.
constexpr size_t mostToMerge = 500;

/// Finds schemes for rows that are the same but for their numbers.
class Numberer {
public:
  explicit Numberer(ArrayRef<NumberedKey> strangers) : strangers(strangers) {}

  void add(const Rows &rows, ArrayRef<const NumberedKey *> siblings, std::vector<Scheme> &schemes) {
    const NumberedKey &first = rows[0]->front();
    SmallVector<size_t> varying;
    for (size_t slot = 0; slot < first.numbers.size(); ++slot)
      if (llvm::any_of(rows, [&](const Row *row) {
            return row->front().numbers[slot] != first.numbers[slot];
          }))
        varying.push_back(slot);
    auto wouldMatch = [&](const NumberedKey &key) {
      return llvm::all_of(llvm::enumerate(key.numbers), [&](auto each) {
        return llvm::is_contained(varying, each.index()) ||
               each.value() == first.numbers[each.index()];
      });
    };
    bool isTooWide = llvm::any_of(strangers, wouldMatch) ||
                     llvm::any_of(siblings, [&](auto *key) { return wouldMatch(*key); });
    if (auto scheme = (isTooWide && !varying.empty()) || varying.size() > numberNames.size()
                          ? std::nullopt
                          : relate(rows, varying))
      return schemes.push_back(std::move(*scheme));
    // The last number is the likeliest to be part of a name.
    llvm::MapVector<int64_t, Rows> parts;
    for (const Row *row : rows)
      parts[row->front().numbers[varying.back()]].push_back(row);
    for (const Rows &part : llvm::make_second_range(parts))
      add(part, siblings, schemes);
  }

private:
  static std::optional<Segment> follow(const Rows &rows, size_t key, size_t slot,
                                       ArrayRef<size_t> varying) {
    auto numberIn = [&](const Row *row) { return (*row)[key].numbers[slot]; };
    if (llvm::all_of(rows, [&](const Row *row) { return numberIn(row) == numberIn(rows[0]); }))
      return Segment{K::Word, std::to_string(numberIn(rows[0]))};
    // Two values fit any line, so a scale takes three.
    constexpr int64_t largestScale = 8;
    for (int64_t scale = 1; scale <= largestScale; ++scale)
      for (auto [index, source] : llvm::enumerate(varying)) {
        auto offsetIn = [&](const Row *row) {
          return numberIn(row) - scale * row->front().numbers[source];
        };
        if ((key > 0 || source == slot) &&
            llvm::all_of(rows,
                         [&](const Row *row) { return offsetIn(row) == offsetIn(rows[0]); }) &&
            (scale == 1 ||
             llvm::DenseSet<int64_t>(llvm::from_range, llvm::map_range(rows, numberIn)).size() > 2))
          return Segment{K::Number, "", numberNames[index], scale, offsetIn(rows[0])};
      }
    return std::nullopt;
  }

  static std::optional<Scheme> relate(const Rows &rows, ArrayRef<size_t> varying) {
    Scheme scheme;
    for (auto [key, own] : llvm::enumerate(*rows[0])) {
      Pattern &pattern = scheme.patterns.emplace_back();
      size_t slot = 0;
      for (StringRef word : llvm::split(own.skeleton, '.')) {
        std::optional<Segment> segment = word.consume_back(StringRef(&numberMark, 1))
                                             ? follow(rows, key, slot++, varying)
                                             : Segment();
        if (!segment)
          return std::nullopt;
        segment->stem = word.str() + segment->stem;
        pattern.push_back(std::move(*segment));
      }
    }
    return scheme;
  }

  ArrayRef<NumberedKey> strangers;
};

/// The scheme with a choice in the place of one word of its first pattern, and of that word in the
/// rest.
Scheme withChoiceAt(Scheme scheme, size_t position) {
  const Segment word = scheme.patterns[0][position];
  size_t used = llvm::count_if(scheme.patterns[0],
                               [](const Segment &each) { return each.kind == K::Choice; });
  if (word.kind != K::Word || used == wordNames.size() || word.stem.find('|') != std::string::npos)
    return {};
  for (Pattern &pattern : scheme.patterns) {
    auto found =
        &pattern == scheme.patterns.data() ? pattern.begin() + position : llvm::find(pattern, word);
    if (found == pattern.end())
      return {};
    *found = {K::Choice, "", wordNames[used]};
  }
  return scheme;
}

/// Merges schemes that differ in one word, the last segments first.
void mergeChoices(std::vector<Scheme> &schemes) {
  size_t longest = 0;
  for (const Scheme &scheme : schemes)
    longest = std::max(longest, scheme.patterns[0].size());
  for (size_t fromEnd = 1; fromEnd <= longest && schemes.size() <= mostToMerge; ++fromEnd) {
    std::vector<Scheme> merged;
    std::map<std::vector<Pattern>, size_t> positions;
    for (Scheme &scheme : schemes) {
      size_t size = scheme.patterns[0].size(), at = size - fromEnd;
      Scheme general = fromEnd <= size ? withChoiceAt(scheme, at) : Scheme();
      auto [known, isNew] = positions.try_emplace(general.patterns, merged.size());
      if (isNew || general.patterns.empty()) {
        merged.push_back(std::move(scheme));
        continue;
      }
      const Segment &earlier = merged[known->second].patterns[0][at];
      general.patterns[0][at].words =
          earlier.kind == K::Choice ? earlier.words : std::vector{earlier.stem};
      general.patterns[0][at].words.push_back(scheme.patterns[0][at].stem);
      merged[known->second] = std::move(general);
    }
    schemes = std::move(merged);
  }
}

} // namespace

Keys Scheme::apply(StringRef key) const {
  const Pattern &first = patterns[0];
  std::array<StringRef, 26> bound;
  for (auto [at, segment] : llvm::enumerate(first)) {
    StringRef word = key.split('.').first;
    if (segment.kind == K::Rest)
      word = at + 1 == first.size() ? key : key.rsplit('.').first;
    bool isLast = word.size() == key.size();
    key = key.substr(word.size() + 1);
    if (isLast != (at + 1 == first.size()) || !word.consume_front(segment.stem) ||
        (segment.kind == K::Word ? !word.empty()
         : segment.kind == K::Choice
             ? !llvm::is_contained(segment.words, word)
             : word.empty() || (segment.kind == K::Number && !llvm::all_of(word, llvm::isDigit))))
      return {};
    if (segment.variable)
      bound[segment.variable - 'a'] = word;
  }
  Keys keys;
  for (const Pattern &pattern : patterns) {
    std::string &made = keys.emplace_back();
    for (const Segment &segment : pattern) {
      StringRef value = segment.variable ? bound[segment.variable - 'a'] : "";
      int64_t number = 0;
      bool isNumber = segment.kind == K::Number && !value.getAsInteger(10, number);
      made += segment.stem +
              (isNumber ? std::to_string(segment.scale * number + segment.offset) : value.str()) +
              ".";
    }
    made.pop_back();
  }
  return keys;
}

std::string Scheme::spell(size_t index, bool binds) const {
  std::vector<std::string> words;
  for (const Segment &segment : patterns[index]) {
    std::string &word = words.emplace_back();
    llvm::raw_string_ostream out(word);
    writeEscaped(out, segment.stem);
    if (segment.kind == K::Word)
      continue;
    bool isPlain = segment.scale == 1 && segment.offset == 0;
    out << '{' << (segment.scale == 1 ? "" : formatted("{0}*", segment.scale)) << segment.variable
        << (segment.offset == 0
                ? ""
                : formatted("{0}{1}", segment.offset > 0 ? "+" : "", segment.offset));
    if (binds && segment.kind == K::Choice)
      writeEscaped(out << ':', llvm::join(llvm::find_if(patterns[0],
                                                        [&](auto &each) {
                                                          return each.variable == segment.variable;
                                                        })
                                              ->words,
                                          "|"));
    out << (!binds                                 ? ""
            : segment.kind == K::Rest              ? "*"
            : segment.kind == K::Number && isPlain ? ":int"
                                                   : "")
        << '}';
  }
  return '"' + llvm::join(words, ".") + '"';
}

std::vector<Scheme> generalize(const std::vector<Keys> &rows, const Keys &others) {
  std::deque<Row> parsed;
  llvm::MapVector<std::string, Rows, llvm::StringMap<unsigned>> groups;
  llvm::StringMap<std::vector<NumberedKey>> strangers;
  llvm::StringMap<std::vector<std::pair<const Rows *, const NumberedKey *>>> bySource;
  llvm::StringSet<> sources;
  for (const Keys &keys : rows) {
    Row &row = parsed.emplace_back();
    std::string skeletons;
    for (const std::string &key : keys)
      skeletons += row.emplace_back(NumberedKey::of(key)).skeleton + "\n";
    groups[skeletons].push_back(&row);
    sources.insert(keys[0]);
  }
  for (const Rows &group : llvm::make_second_range(groups))
    for (const Row *row : group)
      bySource[row->front().skeleton].emplace_back(&group, &row->front());
  for (const std::string &key : others)
    if (!sources.contains(key))
      if (NumberedKey other = NumberedKey::of(key); bySource.contains(other.skeleton))
        strangers[other.skeleton].push_back(std::move(other));
  std::vector<Scheme> schemes;
  for (const Rows &group : llvm::make_second_range(groups)) {
    const std::string &skeleton = group[0]->front().skeleton;
    std::vector<const NumberedKey *> siblings;
    for (auto [owner, key] : group.size() > 1
                                 ? ArrayRef(bySource[skeleton])
                                 : ArrayRef<std::pair<const Rows *, const NumberedKey *>>())
      if (owner != &group)
        siblings.push_back(key);
    Numberer(group.size() > 1 ? ArrayRef(strangers[skeleton]) : ArrayRef<NumberedKey>())
        .add(group, siblings, schemes);
  }
  mergeChoices(schemes);
  return schemes;
}

} // namespace ckpt::infer
