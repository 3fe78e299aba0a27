#include "Infer/Layouts.h"

#include "llvm/ADT/StringExtras.h"

#include <numeric>

namespace ckpt::infer {
namespace {

constexpr size_t mostAxes = 5;
constexpr int64_t widestHead = 512;

std::string axisName(size_t axis) { return {static_cast<char>('a' + axis)}; }

/// The source has these sizes, and the result has them in `order`.
std::function<int64_t(int64_t)> permuted(const Shape &sizes, const Shape &order) {
  return [sizes, order, strides = contiguousStrides(sizes)](int64_t position) {
    int64_t source = 0;
    for (int64_t axis : llvm::reverse(order)) {
      source += position % sizes[axis] * strides[axis];
      position /= sizes[axis];
    }
    return source;
  };
}

Shape withoutOnes(Shape shape) {
  llvm::erase(shape, 1);
  return shape;
}

/// Names the axes that are longer than 1, in `order`.
std::string spell(const Shape &shape, const Shape &order) {
  std::vector<std::string> words;
  const int64_t *next = order.begin();
  for (int64_t extent : shape)
    words.push_back(extent == 1 ? "1" : axisName(*next++));
  return llvm::join(words, " ");
}

void addPermutations(const Shape &from, const Shape &to, std::vector<Layout> &layouts) {
  // Where the ranks agree, an axis of 1 is named too, so that one formula serves more tensors.
  bool namesAll =
      from.size() == to.size() && from.size() <= mostAxes && std::ranges::is_permutation(from, to);
  Shape sizes = namesAll ? from : withoutOnes(from), wanted = namesAll ? to : withoutOnes(to);
  Shape order(sizes.size());
  std::iota(order.begin(), order.end(), 0);
  const Shape first = order;
  if (sizes.size() > mostAxes)
    return;
  do {
    if (!llvm::equal(llvm::map_range(order, [&](int64_t axis) { return sizes[axis]; }), wanted))
      continue;
    Shape all(sizes.size(), 2), example = namesAll ? all : from;
    for (int64_t &extent : example)
      extent = std::min<int64_t>(extent, 2);
    Move move{spell(namesAll ? all : from, first) + " -> " + spell(namesAll ? all : to, order),
              "",
              {example}};
    layouts.push_back({from == to && order == first ? Move() : move, permuted(sizes, order)});
  } while (std::ranges::next_permutation(order).found);
}

} // namespace

Move transposition() { return {"a b -> b a", "", {{2, 2}}}; }

std::vector<Layout> layoutsBetween(const Shape &from, const Shape &to) {
  std::vector<Layout> layouts;
  addPermutations(from, to, layouts);
  if (from.size() == to.size() + 1 && from.size() > 1 &&
      Shape(from.begin() + 2, from.end()) == Shape(to.begin() + 1, to.end()))
    layouts.push_back({{"a b ... -> (a b) ...", "", {{2, 2}}}, std::identity()});
  if (to.size() == from.size() + 1 && to.size() > 1 &&
      Shape(to.begin() + 2, to.end()) == Shape(from.begin() + 1, from.end()))
    layouts.push_back(
        {{"(a b) ... -> a b ...", formatted("b = {0}", to[1]), {{to[1]}}}, std::identity()});
  if (from.size() > 2 && to.size() == 2 && from[0] == to[0])
    layouts.push_back(
        {{formatted("a {0} -> a ({0})", StringRef("b c d e f g").take_front(2 * from.size() - 3)),
          "",
          {Shape(from.size(), 2)}},
         std::identity()});
  for (int64_t half = 2; from == to && !from.empty() && half <= std::min(from[0], widestHead) / 2;
       ++half)
    if (int64_t heads = from[0] / (2 * half), rest = countOf(from) / from[0];
        from[0] % (2 * half) == 0) {
      std::string size = formatted("d = {0}", half);
      layouts.push_back({{"(h 2 d) ... -> (h d 2) ...", size, {{2 * half}}},
                         permuted({heads, 2, half, rest}, {0, 2, 1, 3})});
      layouts.push_back({{"(h d 2) ... -> (h 2 d) ...", size, {{2 * half}}},
                         permuted({heads, half, 2, rest}, {0, 2, 1, 3})});
    }
  return layouts;
}

std::vector<Cut> cutsOf(const Shape &whole, ArrayRef<Shape> parts) {
  std::vector<Cut> cuts;
  int64_t count = std::ssize(parts);
  bool areAlike = llvm::all_equal(parts);
  auto add = [&](const std::string &joined, const std::string &apart, const std::string &sizes,
                 const Shape &wholeExample, const Shape &partExample, const auto &sourceOf) {
    cuts.push_back({{joined + " -> " + apart, sizes, {wholeExample}},
                    {apart + " -> " + joined, sizes, std::vector(count, partExample)},
                    sourceOf});
  };
  if (areAlike && !whole.empty() && whole[0] == count &&
      Shape(whole.begin() + 1, whole.end()) == parts[0])
    add(formatted("{0} ...", count), formatted("{0} ...", count), "", {count, 1}, {1},
        [each = countOf(parts[0])](size_t part, int64_t position) {
          return static_cast<int64_t>(part) * each + position;
        });
  std::string before;
  for (size_t axis = 0; axis < whole.size() && axis < mostAxes; before += axisName(axis++) + " ") {
    Shape starts{0};
    for (Shape part : parts)
      if (part.size() == whole.size())
        if (int64_t extent = std::exchange(part[axis], whole[axis]); part == whole)
          starts.push_back(starts.back() + extent);
    if (std::ssize(starts) != count + 1 || starts.back() != whole[axis])
      continue;
    int64_t inner = countOf(ArrayRef(whole).drop_front(axis + 1)), length = whole[axis];
    auto sideBySide = [=](size_t part, int64_t position) {
      int64_t run = (starts[part + 1] - starts[part]) * inner;
      return position / run * length * inner + starts[part] * inner + position % run;
    };
    auto example = [&](int64_t extent) {
      Shape shape(axis, 1);
      shape.push_back(extent);
      return shape;
    };
    if (!areAlike) {
      int64_t unit = std::accumulate(starts.begin(), starts.end(), length,
                                     [](int64_t a, int64_t b) { return std::gcd(a, b); });
      std::vector<std::string> names, sizes;
      Cut cut{{}, {}, sideBySide};
      for (int64_t part = 0; part < count; ++part) {
        int64_t share = (starts[part + 1] - starts[part]) / unit;
        names.push_back(formatted("part{0}", part + 1));
        sizes.push_back(formatted("{0} = shape(value)[{1}] * {2} / {3}", names.back(), axis, share,
                                  length / unit));
        cut.concat.examples.push_back(example(share));
      }
      cut.split = {before + llvm::join(names, "+") + " ...",
                   llvm::join(ArrayRef(sizes).drop_back(), ", "),
                   {example(length / unit)}};
      cut.concat.formula = cut.split.formula;
      cuts.push_back(std::move(cut));
      continue;
    }
    add(formatted("{0}({1} n) ...", before, count), formatted("{1} {0}n ...", before, count), "",
        example(count), example(1), sideBySide);
    // The parts may also take turns, a head at a time.
    for (int64_t width = 1; axis == 0 && width < std::min(starts[1], widestHead); ++width)
      if (starts[1] % width == 0)
        add(formatted("(h {0} d) ...", count), formatted("{0} (h d) ...", count),
            formatted("d = {0}", width), {count * width}, {width},
            [=, run = width * inner](size_t part, int64_t position) {
              return (position / run * count + static_cast<int64_t>(part)) * run + position % run;
            });
  }
  return cuts;
}

} // namespace ckpt::infer
