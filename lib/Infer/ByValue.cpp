#include "Infer/ByValue.h"

#include "IR/Paths.h"
#include "Infer/Layouts.h"

#include "llvm/ADT/MapVector.h"
#include "llvm/ADT/StringMap.h"
#include "llvm/Support/Format.h"

#include <cmath>
#include <map>

namespace ckpt::infer {
namespace {

using Group = std::vector<Weight *>;
using Print = std::pair<uint64_t, int64_t>;

constexpr int64_t samples = 64;
/// Parts are looked for among at most so many neighbours, and equal tensors are told apart by name.
constexpr size_t mostNeighbours = 16, mostParts = 4, mostEquals = 64;

Print printOf(const Weight &weight) { return {weight.fingerprint, countOf(weight.shape)}; }

/// Tests all the positions of a small tensor, and scattered ones of a large one.
bool holdsAtSamples(int64_t count, function_ref<bool(int64_t)> holds) {
  for (int64_t at = 0; at < std::min(count, samples); ++at)
    if (!holds(count <= samples
                   ? at
                   : static_cast<int64_t>((at + 1) * 0x9e3779b97f4a7c15ULL >> 1) % count))
      return false;
  return true;
}

bool areSame(double a, double b) { return a == b || (std::isnan(a) && std::isnan(b)); }

StringRef moduleOf(StringRef key) { return splitKey(key).first; }

bool isFree(const Weight *weight) {
  return !weight->isPaired &&
         llvm::none_of(weight->members, [](const Weight *each) { return each->isPaired; });
}

class Matcher {
public:
  Matcher(Weights &olds, Weights &news, Elements &oldElements, Elements &newElements,
          const Vocabulary &vocabulary, Links &links)
      : olds(olds), news(news), oldElements(oldElements), newElements(newElements),
        vocabulary(vocabulary), links(links) {}

  bool run() {
    pairSingles(unpaired(olds), unpaired(news));
    Group restOfOld = withStacks(informative(olds), links.stacks),
          restOfNew = withStacks(informative(news), links.stacks);
    pairSingles(restOfOld, restOfNew);
    pairParts(restOfOld, restOfNew, /*splits=*/true);
    pairParts(restOfNew, restOfOld, /*splits=*/false);
    size_t open = informative(news).size();
    bool isSameModel = 2 * open < static_cast<size_t>(llvm::count_if(
                                      news, [](const Weight &each) { return !each.isUniform; }));
    if (isSameModel)
      pairEquals();
    return isSameModel;
  }

private:
  static Group informative(Weights &weights) {
    Group open = unpaired(weights);
    llvm::erase_if(open, [](const Weight *each) { return each->isUniform; });
    return open;
  }

  std::optional<Move> findLayout(const Weight &old, const Weight &now) {
    auto fits = [&](const std::function<int64_t(int64_t)> &sourceOf) {
      return holdsAtSamples(countOf(now.shape), [&](int64_t at) {
        return areSame(newElements.rounded(now, at), oldElements.rounded(old, sourceOf(at)));
      });
    };
    if (old.shape == now.shape && fits(std::identity()))
      return Move();
    for (const Layout &layout : layoutsBetween(old.shape, now.shape))
      if (fits(layout.sourceOf))
        return layout.move;
    return std::nullopt;
  }

  bool link(Weight *old, Weight *now) {
    std::optional<Move> layout = findLayout(*old, *now);
    if (layout) {
      links.add({.olds = {old},
                 .news = {now},
                 .layout = *layout,
                 .isByValue = true,
                 .isCopy = old->isPaired});
      if (!old->isUniform)
        oldModules[moduleOf(now->key)] = moduleOf(old->key);
    }
    return layout.has_value();
  }

  static llvm::MapVector<Print, std::array<Group, 2>> byPrint(const Group &before,
                                                              const Group &after) {
    llvm::MapVector<Print, std::array<Group, 2>> buckets;
    for (auto [side, group] : llvm::enumerate(std::array{&before, &after}))
      for (Weight *weight : *group)
        buckets[printOf(*weight)][side].push_back(weight);
    return buckets;
  }

  void pairSingles(const Group &before, const Group &after) {
    auto buckets = byPrint(before, after);
    for (const auto &[old, now] : llvm::make_second_range(buckets))
      if (old.size() == 1 && now.size() == 1 && !now[0]->isUniform && isFree(old[0]) &&
          isFree(now[0]))
        link(old[0], now[0]);
      else if (!now.empty() && !now[0]->isUniform && old.size() <= mostEquals &&
               now.size() <= mostEquals)
        pairTied(old, now);
  }

  /// Any of them would do, so the likest name is taken. What is left of the new ones are copies.
  void pairTied(const Group &before, const Group &after) {
    std::vector<std::tuple<int, Weight *, Weight *>> choices;
    for (Weight *old : before)
      for (Weight *now : after)
        if (old->members.empty() && now->members.empty())
          choices.emplace_back(
              -likeness(vocabulary.wordsOf(old->key), vocabulary.wordsOf(now->key)) -
                  100 * (old->key == now->key),
              old, now);
    llvm::stable_sort(choices, llvm::less_first());
    for (bool copies : {false, true})
      for (auto [rank, old, now] : choices)
        if (!now->isPaired && (copies ? old->shape == now->shape : !old->isPaired))
          link(old, now);
  }

  /// A tensor whose elements are all equal goes where the rest of its module has gone.
  void pairEquals() {
    llvm::StringMap<Weight *> byKey;
    for (Weight *old : unpaired(olds))
      byKey[old->key] = old;
    for (Weight *now : unpaired(news))
      if (auto module = oldModules.find(moduleOf(now->key)); module != oldModules.end())
        if (Weight *old = byKey.lookup(
                (module->second + (module->second.empty() ? "" : ".") + splitKey(now->key).second)
                    .str());
            old && !old->isPaired && printOf(*old) == printOf(*now))
          link(old, now);
  }

  void pairParts(const Group &wholes, const Group &parts, bool splits) {
    llvm::DenseMap<Print, Weight *> wanted;
    for (Weight *whole : wholes)
      if (isFree(whole))
        wanted[printOf(*whole)] = whole;
    // Parts are tensors of one module, or tensors of one name in neighbouring modules.
    llvm::MapVector<std::string, Group, llvm::StringMap<unsigned>> families;
    for (Weight *part : parts)
      if (isFree(part))
        for (const std::string &family :
             {moduleOf(part->key).str(),
              (moduleOf(moduleOf(part->key)) + " " + splitKey(part->key).second).str()})
          families[family].push_back(part);
    for (const Group &family : llvm::make_second_range(families))
      if (Group chosen; family.size() <= mostNeighbours && !wanted.empty())
        searchSubsets(family, chosen, {0, 0}, [&](Print sum) {
          if (Weight *whole = wanted.lookup(sum);
              whole && isFree(whole) && llvm::all_of(chosen, isFree))
            findCut(whole, chosen, splits);
        });
  }

  void searchSubsets(ArrayRef<Weight *> rest, Group &chosen, Print sum,
                     function_ref<void(Print)> found) {
    if (chosen.size() > 1)
      found(sum);
    for (; !rest.empty() && chosen.size() < mostParts; rest = rest.drop_front()) {
      chosen.push_back(rest[0]);
      searchSubsets(
          rest.drop_front(), chosen,
          {addFingerprints(sum.first, rest[0]->fingerprint), sum.second + countOf(rest[0]->shape)},
          found);
      chosen.pop_back();
    }
  }

  void findCut(Weight *whole, Group parts, bool splits) {
    Elements &ofWhole = splits ? oldElements : newElements,
             &ofParts = splits ? newElements : oldElements;
    llvm::sort(parts);
    for (bool turns : {false, true}) {
      const Shape &own = whole->shape;
      if (turns && own.size() != 2)
        return;
      do {
        std::vector<Shape> shapes;
        for (const Weight *part : parts)
          shapes.push_back(part->shape);
        for (const Cut &cut : cutsOf(turns ? Shape{own[1], own[0]} : own, shapes)) {
          auto fits = [&](const auto &part) {
            return holdsAtSamples(countOf(part.value()->shape), [&](int64_t at) {
              int64_t source = cut.sourceOf(part.index(), at);
              return areSame(
                  ofParts.rounded(*part.value(), at),
                  ofWhole.rounded(*whole,
                                  turns ? source % own[0] * own[1] + source / own[0] : source));
            });
          };
          if (!llvm::all_of(llvm::enumerate(parts), fits))
            continue;
          links.add({.olds = splits ? Group{whole} : parts,
                     .news = splits ? parts : Group{whole},
                     .layout = turns ? transposition() : Move(),
                     .cut = splits ? cut.split : cut.concat,
                     .isByValue = true});
          return;
        }
      } while (std::ranges::next_permutation(parts).found);
    }
  }

  Weights &olds, &news;
  Elements &oldElements, &newElements;
  const Vocabulary &vocabulary;
  Links &links;
  /// By the path of a new module, the old one that a tensor of it has come from.
  llvm::StringMap<StringRef> oldModules;
};

} // namespace

bool pairByValue(Weights &olds, Weights &news, Elements &oldElements, Elements &newElements,
                 const Vocabulary &vocabulary, Links &links) {
  return Matcher(olds, news, oldElements, newElements, vocabulary, links).run();
}

bool findArithmetic(Link &link, Elements &oldElements, Elements &newElements) {
  const Weight &old = *link.olds[0], &now = *link.news[0];
  if (link.olds.size() + link.news.size() != 2 || old.shape != now.shape)
    return false;
  std::vector<std::pair<double, double>> pairs;
  holdsAtSamples(countOf(now.shape), [&](int64_t at) {
    return pairs.emplace_back(oldElements.exact(old, at), newElements.exact(now, at)), true;
  });
  auto gives = [&](auto compute) {
    return llvm::all_of(pairs, [&](auto pair) {
      return areSame(now.dtype->isReal() ? roundedTo(*now.dtype, compute(pair.first)) : NAN,
                     pair.second);
    });
  };
  if (gives(std::identity())) {
    link.layout = {};
    return true;
  }
  if (!old.dtype->isFloat() || !now.dtype->isFloat() || old.isUniform || now.isUniform)
    return false;
  double offset = 0, products = 0, squares = 0;
  for (auto [from, to] : pairs) {
    offset += (to - from) / static_cast<double>(pairs.size());
    products += from * to;
    squares += from * from;
  }
  // Rules compute in float32. The number with the fewest digits that fits is taken to be meant.
  constexpr int mostDigits = 9;
  for (int digits = 1; digits <= mostDigits; ++digits)
    for (auto [sign, estimate] :
         {std::pair{'+', offset}, {'*', products / squares}, {'/', squares / products}}) {
      std::string spelled = formatted("{0}", llvm::format("%.*g", digits, estimate));
      float number = std::strtof(spelled.c_str(), nullptr);
      if (!std::isfinite(number) || !gives([&, sign = sign](double from) {
            auto value = static_cast<float>(from);
            return sign == '+' ? value + number : sign == '*' ? value * number : value / number;
          }))
        continue;
      if (number == std::trunc(number) && std::abs(number) < 1e9)
        spelled = std::to_string(static_cast<int64_t>(number));
      link.layout = {};
      link.arithmetic = sign == '+' && number < 0 ? "value - " + spelled.substr(1)
                                                  : formatted("value {0} {1}", sign, spelled);
      return true;
    }
  return false;
}

} // namespace ckpt::infer
