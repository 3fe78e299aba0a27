// Compares the elements of paired tensors, a bounded piece at a time.
#include "Support/Progress.h"
#include "Verify/Tensors.h"

#include "llvm/ADT/StringExtras.h"

#include <cmath>

namespace ckpt {
namespace {

constexpr uint64_t pieceBytes = 8 << 20;
/// Measuring widens a piece, and makes several copies of it.
constexpr uint64_t measuredElements = 256 << 10;
/// How many pieces are queued before their answers are awaited.
constexpr size_t queueLength = 128;

/// The two tensors of a pair. A packed type, or a view that repeats its elements, stands for the
/// range of its storage instead, if both lie alike in theirs.
struct Operands {
  explicit Operands(const Pair &pair) : a(*cast<Tensor>(pair.a)), b(*cast<Tensor>(pair.b)) {
    count = a.elementCount();
    if (count == 0 || a.strides != b.strides || a.dtype != b.dtype)
      return;
    uint64_t span =
        llvm::divideCeil((a.reach().end - a.reach().begin) / a.dtype->size, a.dtype->packed);
    if (span >= count && a.dtype->packed == 1)
      return;
    count = span;
    extent = static_cast<int64_t>(span);
    for (Tensor *tensor : {&a, &b}) {
      tensor->shape = extent;
      tensor->strides = unit;
      tensor->offset /= tensor->dtype->packed;
    }
  }
  Operands(const Operands &) = delete;
  Operands &operator=(const Operands &) = delete;

  static constexpr int64_t unit = 1;
  Tensor a, b;
  uint64_t count;
  int64_t extent = 0;
};

std::string positionText(ArrayRef<int64_t> shape, uint64_t index) {
  SmallVector<std::string> parts;
  for (int64_t extent : llvm::reverse(shape)) {
    parts.push_back(std::to_string(index % extent));
    index /= extent;
  }
  return "[" + llvm::join(llvm::reverse(parts), ", ") + "]";
}

class ElementCheck {
public:
  ElementCheck(const Alignment &alignment, Loader &a, Loader &b, Judgement &judgement)
      : alignment(alignment), loaderA(a), loaderB(b), judgement(judgement),
        progress("comparing tensors", judgement.bytes, Progress::Unit::Bytes) {}

  Error run() {
    for (uint32_t index : alignment.tensors) {
      const Pair &pair = alignment.pairs[index];
      Operands both(pair);
      if (both.a.dtype != both.b.dtype || isRounded(both.a)) {
        TRY(settle());
        TRY(measure(pair));
        progress.advance(both.count * both.b.dtype->size);
      } else {
        TRY(queueBits(pair, both));
      }
      for (Loader *loader : {&loaderA, &loaderB})
        if (std::string damage = loader->takeDamage(); !damage.empty())
          judgement.differences.push_back(
              {"damage", pair.path.str(),
               formatted("in the {0} file, {1}", loader == &loaderA ? "first" : "second", damage)});
      ++judgement.tensors.checked;
    }
    return settle();
  }

private:
  Error queueBits(const Pair &pair, const Operands &both) {
    static const DType &word = *DType::named("int64");
    uint64_t size = both.a.dtype->size, step = pieceBytes / size;
    for (uint64_t first = 0; first < both.count; first += step) {
      uint64_t count = std::min(step, both.count - first);
      Array a = loaderA.bytes(both.a, first, count), b = loaderB.bytes(both.b, first, count);
      bool inWords = count * size % 8 == 0 && count > 1024;
      answers.push_back(inWords ? a("view.dtype", word)("equal", b("view.dtype", word))
                                : a("equal", b));
      asked.push_back(&pair);
      progress.advance(count * size);
      if (answers.size() >= queueLength)
        TRY(settle());
    }
    return Error::success();
  }

  Error settle() {
    std::vector<wire::Item> equal = loaderA.engine.read(answers);
    TRY(loaderA.engine.check());
    for (auto [pair, answer] : llvm::zip(asked, equal))
      if ((answer.tag != wire::Item::Tag::Bool || !answer.integer) &&
          std::exchange(measured, pair) != pair)
        TRY(measure(*pair));
    answers.clear();
    asked.clear();
    return Error::success();
  }

  /// Which elements of a piece differ.
  Array faultsIn(const Operands &both, uint64_t first, uint64_t count, Distance &distance) {
    bool alike = both.a.dtype == both.b.dtype, rounded = alike && isRounded(both.a);
    if (both.a.dtype->isReal() && both.b.dtype->isReal()) {
      Array cast = loaderA.numbers(both.a, first, count);
      Array found = loaderB.numbers(both.b, first, count);
      Array original = rounded ? loaderA.unrounded(both.a, first, count) : cast;
      distance.take(distanceBetween(original, found));
      if (!alike || rounded) {
        // ATen rounds a double twice on its way to 16 bits, so it may be a hair further off.
        Array errors = errorsBetween(original, found);
        double slack = slackOf(both.a);
        Array allowed =
            errorsBetween(original, cast) + (slack > 0 ? slack * magnitudeOf(original) : 0);
        return errors("gt.Tensor", allowed)("logical_or", errors("isinf"));
      }
    }
    Shape rows{static_cast<int64_t>(count), -1};
    return loaderA.bytes(both.a, first, count)("reshape", rows)(
        "ne.Tensor", loaderB.bytes(both.b, first, count)("reshape", rows))("any.dim", 1);
  }

  Error measure(const Pair &pair) {
    Operands both(pair);
    bool real = both.a.dtype->isReal() && both.b.dtype->isReal();
    if (!real && both.a.dtype != both.b.dtype)
      return Error::success();
    Distance distance;
    uint64_t faults = 0, firstFault = 0;
    for (uint64_t first = 0; first < both.count; first += measuredElements) {
      Array flags = faultsIn(both, first, std::min(measuredElements, both.count - first), distance);
      double found = flags("sum").item();
      if (std::isnan(found)) {
        TRY(loaderA.engine.check());
        return cannotCheck("cannot compare " + pair.path.str() + ": " + flags.failure());
      }
      if (found > 0 && faults == 0)
        firstFault = first + static_cast<uint64_t>(flags("to.dtype", wideType())("argmax").item());
      faults += static_cast<uint64_t>(found);
    }
    bool rounded = isRounded(both.a), computed = computes(both.a.storage()->data);
    (computed ? judgement.computedTensors : judgement.castTensors) += rounded;
    judgement.tensors.distance.take(distance);
    if (faults > 0)
      judgement.differences.push_back(
          {"elements", pair.path.str(),
           formatted("{0} of {1} elements {2}, the first at {3}", faults, both.count,
                     computed  ? "are not what ATen computes"
                     : rounded ? "changed by more than the cast rounds"
                               : "differ",
                     positionText(both.a.shape, firstFault)),
           real ? std::optional(distance) : std::nullopt});
    return Error::success();
  }

  const Alignment &alignment;
  Loader &loaderA, &loaderB;
  Judgement &judgement;
  Progress progress;
  std::vector<Array> answers;
  std::vector<const Pair *> asked;
  const Pair *measured = nullptr;
};

} // namespace

Error compareElements(const Alignment &alignment, Loader &a, Loader &b, Judgement &judgement) {
  judgement.tensors.total = alignment.tensors.size();
  for (const Mismatch &mismatch : alignment.mismatches)
    judgement.tensors.total += mismatch.kind != "dtype" && tensorOf(mismatch.at.a) &&
                               (!mismatch.at.b || isa<Tensor>(mismatch.at.a));
  for (uint32_t index : alignment.tensors) {
    Operands both(alignment.pairs[index]);
    judgement.bytes += both.count * both.b.dtype->size;
  }
  return ElementCheck(alignment, a, b, judgement).run();
}

} // namespace ckpt
