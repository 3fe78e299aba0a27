#include "Infer/ByStructure.h"

#include "IR/Paths.h"
#include "Infer/Layouts.h"
#include "Infer/Units.h"

#include "llvm/ADT/MapVector.h"
#include "llvm/ADT/StringExtras.h"
#include "llvm/ADT/StringMap.h"

namespace ckpt::infer {
namespace {

using Units = std::vector<const Unit *>;

/// More layers of one shape than this are paired by their order alone.
constexpr size_t mostRivals = 200;

const Weight &firstOf(const Unit &unit) {
  return *(unit.tensors.contains("weight") ? unit.tensors.at("weight")
                                           : unit.tensors.begin()->second)
              .begin()
              ->second;
}

/// A tensor can be a member of several stacks, of which only one is paired.
bool isOpen(const Unit &unit) {
  const Weight &first = firstOf(unit);
  return !first.isPaired && llvm::none_of(first.members, std::mem_fn(&Weight::isPaired));
}

StringRef lastOf(const Unit &unit) { return splitKey(unit.path).second; }
StringRef parentOf(const Unit &unit) { return StringRef(unit.path).drop_back(lastOf(unit).size()); }

/// What two layers must share to be paired. A matrix may be transposed, and axes of 1 may differ.
std::string signatureOf(const Unit &unit, bool weightOnly, bool withShapes = true) {
  std::string text;
  for (const auto &[role, blocks] : unit.tensors)
    if (!weightOnly || blocks.begin()->second == &firstOf(unit))
      for (const auto &[block, weight] : blocks) {
        Shape shape = withShapes ? weight->shape : Shape();
        llvm::erase(shape, 1);
        if (shape.size() == 2)
          llvm::sort(shape);
        text +=
            formatted("{0} {1:$[,]} {2:$[,]};", role, llvm::make_range(block.begin(), block.end()),
                      llvm::make_range(shape.begin(), shape.end()));
      }
  return text;
}

/// A file whose keys are sorted says nothing of the order in which a model defines its layers.
bool hasOwnOrder(const Weights &weights) {
  return !llvm::is_sorted(weights, [](const Weight &a, const Weight &b) { return a.key < b.key; });
}

class Matcher {
public:
  Matcher(ArrayRef<Weight *> olds, ArrayRef<Weight *> news, const Vocabulary &vocabulary,
          Links &links, bool countsLast, bool trustsOrder)
      : olds(unitsOf(olds, vocabulary, countsLast)), news(unitsOf(news, vocabulary, countsLast)),
        vocabulary(vocabulary), links(links), trustsOrder(trustsOrder) {}

  void run() {
    size_t first = links.all.size();
    pairAlike(/*weightOnly=*/false);
    pairFused(olds, news, /*splits=*/true);
    pairFused(news, olds, /*splits=*/false);
    pairAlike(/*weightOnly=*/true);
    guessAtSquares(first);
  }

private:
  void pairAlike(bool weightOnly) {
    llvm::MapVector<std::string, std::array<Units, 2>, llvm::StringMap<unsigned>> classes;
    for (auto [side, units] : llvm::enumerate(std::array{&olds, &news}))
      for (const Unit &unit : *units)
        if (isOpen(unit))
          classes[signatureOf(unit, weightOnly)][side].push_back(&unit);
    for (auto &[before, after] : llvm::make_second_range(classes)) {
      llvm::StringMap<const Unit *> byPath;
      for (const Unit *old : before)
        byPath[old->path] = old;
      for (const Unit *now : after)
        if (const Unit *old = byPath.lookup(now->path))
          link(*old, *now, "");
      for (Units *units : {&before, &after})
        llvm::erase_if(*units, [](const Unit *each) { return !isOpen(*each); });
      if (!before.empty() && !after.empty())
        assign(before, after);
    }
  }

  /// A shared word counts for more than a shape that needs no transposing.
  static int scoreOf(const Unit *old, const Unit *now) {
    return old && now
               ? 2 * likeness(old->words, now->words) + (firstOf(*old).shape == firstOf(*now).shape)
               : 0;
  }

  /// Starts from the order of the files, and swaps while that makes the names fit better.
  void assign(Units before, Units after) {
    size_t size = std::max(before.size(), after.size());
    before.resize(size);
    after.resize(size);
    auto gain = [&](size_t a, size_t b) {
      return scoreOf(before[a], after[b]) + scoreOf(before[b], after[a]) -
             scoreOf(before[a], after[a]) - scoreOf(before[b], after[b]);
    };
    const Units original = before;
    for (bool improves = size <= mostRivals; std::exchange(improves, false);)
      for (size_t a = 0; a < size; ++a)
        for (size_t b = 0; b < a; ++b)
          if (gain(a, b) > 0) {
            std::swap(before[a], before[b]);
            improves = true;
          }
    for (size_t at = 0; at < size; ++at) {
      if (!before[at] || !after[at])
        continue;
      std::string doubt =
          size > mostRivals ? "many layers have this shape, and are paired by their order" : "";
      for (size_t other = 0; other < size && doubt.empty(); ++other) {
        // A model defines its norms in the order in which it uses them, but not always its
        // matrices.
        bool followsOrder = trustsOrder && before == original && before[other] && after[other] &&
                            firstOf(*after[at]).shape.size() == 1;
        if (other == at || gain(at, other) < 0 || followsOrder)
          continue;
        doubt = before[other] ? formatted("{0} and {1} fit equally well; swap them if the model "
                                          "computes something else",
                                          std::min(before[at]->path, before[other]->path),
                                          std::max(before[at]->path, before[other]->path))
                              : formatted("{0} may belong to {1} instead", before[at]->path,
                                          after[other]->path);
      }
      link(*before[at], *after[at], doubt);
    }
  }

  void link(const Unit &old, const Unit &now, const std::string &doubt) {
    for (const auto &[role, blocks] : now.tensors)
      for (const auto &[block, weight] : old.tensors.contains(role) ? blocks : decltype(blocks)()) {
        auto from = old.tensors.at(role).find(block);
        if (from == old.tensors.at(role).end() ||
            countOf(from->second->shape) != countOf(weight->shape))
          continue;
        Link made{.olds = {from->second}, .news = {weight}, .doubt = doubt};
        if (from->second->shape != weight->shape) {
          std::vector<Layout> layouts = layoutsBetween(from->second->shape, weight->shape);
          if (layouts.empty())
            continue;
          made.layout = layouts[0].move;
        }
        links.add(made);
      }
  }

  /// The parts of a fused layer are neighbours in one block.
  void pairFused(const std::vector<Unit> &wholes, const std::vector<Unit> &parts, bool splits) {
    llvm::StringMap<llvm::MapVector<StringRef, Units>> families;
    for (const Unit &part : parts)
      if (isOpen(part))
        families[signatureOf(part, false, /*withShapes=*/false)][parentOf(part)].push_back(&part);
    for (const Unit &whole : wholes) {
      std::vector<Units> choices;
      if (auto found = families.find(signatureOf(whole, false, /*withShapes=*/false));
          isOpen(whole) && found != families.end() && found->second.size() <= mostRivals)
        llvm::append_range(choices, llvm::make_second_range(found->second));
      llvm::stable_sort(choices, [&](const Units &a, const Units &b) {
        return scoreOf(&whole, a[0]) > scoreOf(&whole, b[0]);
      });
      for (Units &family : choices) {
        llvm::erase_if(family, [](const Unit *each) { return !isOpen(*each); });
        llvm::stable_sort(family, [&](const Unit *a, const Unit *b) {
          return vocabulary.placeInFusion(a->words) < vocabulary.placeInFusion(b->words);
        });
        for (family.resize(std::min<size_t>(family.size(), 4)); family.size() > 1 && isOpen(whole);
             family.pop_back())
          linkFused(whole, family, splits);
      }
    }
  }

  void linkFused(const Unit &whole, const Units &parts, bool splits) {
    std::string doubt = formatted(
        "{0} is taken to hold {1} side by side, in this order; they may also take turns, a head at "
        "a time",
        whole.path,
        llvm::join(llvm::map_range(parts, [](const Unit *each) { return lastOf(*each); }), ", "));
    std::vector<Link> made;
    for (const auto &[role, blocks] : whole.tensors)
      for (const auto &[block, weight] : blocks) {
        std::vector<Weight *> pieces;
        std::vector<Shape> shapes;
        for (const Unit *part : parts)
          shapes.push_back(pieces.emplace_back(part->tensors.at(role).at(block))->shape);
        // A matrix that is cut along its columns is one that is stored transposed, as in GPT-2.
        Shape shape = weight->shape;
        bool turns = shape.size() == 2 && shapes[0].size() == 2 && shape[1] != shapes[0][1] &&
                     shape[0] == shapes[0][1];
        std::vector<Cut> cuts = cutsOf(turns ? Shape{shape[1], shape[0]} : shape, shapes);
        if (cuts.empty())
          return;
        made.push_back({.olds = splits ? std::vector{weight} : pieces,
                        .news = splits ? pieces : std::vector{weight},
                        .layout = turns ? transposition() : Move(),
                        .cut = splits ? cuts[0].split : cuts[0].concat,
                        .doubt = doubt});
      }
    for (Link &each : made)
      links.add(std::move(each));
  }

  /// Where the blocks' other matrices are transposed, the square ones probably are too.
  void guessAtSquares(size_t first) {
    auto mine = llvm::drop_begin(links.all, first);
    if (llvm::none_of(mine, [](const Link &each) { return each.layout == transposition(); }))
      return;
    for (Link &each : mine)
      if (const Shape &shape = each.news[0]->shape;
          each.cut.formula.empty() && each.layout.formula.empty() && shape.size() == 2 &&
          shape[0] == shape[1] && shape[0] > 1) {
        bool isInBlock = !NumberedKey::of(each.news[0]->key).numbers.empty();
        each.layout = isInBlock ? transposition() : Move();
        if (each.doubt.empty())
          each.doubt = isInBlock ? "it is square, and is transposed because its neighbours are; "
                                   "leave that out if it is stored as it is used"
                                 : "it is square, and may need transposing as other matrices do";
      }
  }

  std::vector<Unit> olds, news;
  const Vocabulary &vocabulary;
  Links &links;
  bool trustsOrder;
};

} // namespace

void pairByStructure(Weights &olds, Weights &news, const Vocabulary &vocabulary, Links &links) {
  bool trustsOrder = hasOwnOrder(olds) && hasOwnOrder(news);
  // One model's `conv2` may be the other's `layer.1.conv`.
  for (bool countsLast : {false, true})
    Matcher(unpaired(olds), unpaired(news), vocabulary, links, countsLast, trustsOrder).run();
  // One model may keep in one tensor what the other has for each expert.
  auto stacksOf = [&](Weights &weights) {
    std::vector<Weight *> stacks = withStacks(unpaired(weights), links.stacks);
    std::erase_if(stacks, [](const Weight *each) { return each->members.empty(); });
    return stacks;
  };
  Matcher(stacksOf(olds), unpaired(news), vocabulary, links, false, false).run();
  Matcher(unpaired(olds), stacksOf(news), vocabulary, links, false, false).run();
}

} // namespace ckpt::infer
