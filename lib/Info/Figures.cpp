#include "Info/Figures.h"

#include "Data/Element.h"
#include "Data/Evaluate.h"
#include "Data/Operation.h"
#include "Data/Vectors.h"
#include "IR/Paths.h"
#include "IR/Views.h"

#include "llvm/ADT/StringMap.h"

namespace ckpt {
namespace {

/// A tile as doubles, a block at a time.
class Numbers {
public:
  Numbers(const Tensor &tensor, StringRef tile) : tensor(tensor), rest(tile) {}

  /// Empty after the last.
  ArrayRef<double> next() {
    static const DType &wide = *DType::named("f64");
    size_t count = std::min(block.size(), rest.size() / tensor.dtype->size);
    convertElements(*tensor.dtype, rest.data(), wide, reinterpret_cast<char *>(block.data()),
                    count);
    rest = rest.drop_front(count * tensor.dtype->size);
    for (size_t i = 0; tensor.negative && i < count; ++i)
      block[i] = -block[i];
    return {block.data(), count};
  }

private:
  const Tensor &tensor;
  StringRef rest;
  std::array<double, blockElements> block{};
};

/// The squares of large doubles leave the range, so they are summed in a wider type.
class Squares {
public:
  void add(ArrayRef<double> numbers) {
    double quick = 0;
    for (double number : numbers)
      quick += number * number;
    if (std::isfinite(quick))
      total += quick;
    else
      for (long double number : numbers)
        total += number * number;
  }
  double root() const { return static_cast<double>(std::sqrt(total)); }

private:
  long double total = 0;
};

} // namespace

Expected<NamedTensors> tensorsByPath(Graph &graph) {
  NamedTensors found;
  llvm::StringMap<unsigned> copies;
  uint64_t given = graph.inputBytes(), steps = 0;
  TRY(forEachPath(graph, [&](StringRef path, Value *value) {
    if (!isTensorLike(value))
      return;
    // Saves in a row, or a key with dots in it, can give two tensors one path.
    std::string name = path.str();
    while (!found.insert({name, tensorOf(value)}).second)
      name = formatted("{0} ({1})", path, ++copies[path] + 1);
    if (Tensor *tensor = tensorOf(value); tensor && tensor->storage())
      steps = llvm::SaturatingAdd(steps, effortOf(tensor->elements(graph)), tensor->elementCount());
  }));
  if (uint64_t most = given * limits::growthRatio + limits::growthBytes; steps > most)
    return fail("its tensors repeat their elements beyond the limit of {0}", most);
  return found;
}

bool hasNumbers(const Tensor *tensor) {
  return tensor && tensor->storage() && tensor->dtype->isReal();
}

Expected<Figures> Figures::of(Graph &graph, const Tensor &tensor) {
  Figures figures;
  long double total = 0;
  Squares squares;
  uint64_t position = 0, firstBad = 0;
  SmallVector<double, 0> finite;
  TRY(anyTile(*tensor.elements(graph), graph.reads, [&](StringRef tile) {
    Numbers numbers(tensor, tile);
    for (ArrayRef<double> block; !(block = numbers.next()).empty(); position += block.size()) {
      finite.clear();
      for (auto [index, number] : llvm::enumerate(block)) {
        if (std::isfinite(number)) {
          finite.push_back(number);
          figures.least = std::min(figures.least, number);
          figures.most = std::max(figures.most, number);
          total += number;
          continue;
        }
        firstBad = figures.nans + figures.infinities == 0 ? position + index : firstBad;
        ++(std::isnan(number) ? figures.nans : figures.infinities);
      }
      squares.add(finite);
      figures.finite += finite.size();
    }
    return false;
  }));
  figures.mean = static_cast<double>(total / std::max<uint64_t>(figures.finite, 1));
  figures.norm = squares.root();
  if (figures.finite < position)
    for (int64_t extent : llvm::reverse(tensor.shape))
      figures.firstBad.insert(
          figures.firstBad.begin(),
          static_cast<int64_t>(std::exchange(firstBad, firstBad / extent) % extent));
  return figures;
}

Expected<Movement> Movement::between(Graph &graph, const Tensor &from, Graph &other,
                                     const Tensor &to) {
  Movement movement;
  Squares before, moved;
  SmallVector<double, 0> finite, steps;
  // Integers beyond 2^53 can differ and yet be the same double.
  bool isExact = from.dtype == to.dtype && !from.dtype->isFloat();
  size_t size = from.dtype->size;
  TRY(forEachPair(*from.elements(graph), *to.elements(other), graph.reads,
                  [&](StringRef a, StringRef b) {
                    Numbers first(from, a), second(to, b);
                    size_t at = 0;
                    for (ArrayRef<double> block; !(block = first.next()).empty();) {
                      finite.clear();
                      steps.clear();
                      for (auto [old, now] : llvm::zip(block, second.next())) {
                        if (std::isfinite(old))
                          finite.push_back(old);
                        bool isSame = isExact ? a.substr(at, size) == b.substr(at, size)
                                              : old == now || (std::isnan(old) && std::isnan(now));
                        at += size;
                        if (isSame)
                          continue;
                        steps.push_back(std::isnan(now - old) ? INFINITY : std::fabs(now - old));
                        movement.largest = std::max(movement.largest, steps.back());
                      }
                      before.add(finite);
                      moved.add(steps);
                      movement.changed += steps.size();
                    }
                    return true;
                  }));
  movement.relative = moved.root() > 0 ? moved.root() / before.root() : 0;
  return movement;
}

} // namespace ckpt
