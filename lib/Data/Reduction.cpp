#include "Data/Reduction.h"

#include "Data/Elementwise.h"
#include "Data/TileEvaluator.h"
#include "Data/Vectors.h"
#include "Support/Errors.h"

#include <cmath>

namespace ckpt {
namespace {

using enum Reduction;

/// A row up to this length is reduced again for each tile that needs it, while it is in the cache.
constexpr uint64_t shortRow = 64 << 10;
/// So many sums of one row grow side by side.
constexpr uint64_t lanes = 16;

const DType &resultType(const DType &input) {
  return *DType::named(input.isFloat() ? "f64" : "i64");
}

template <Reduction Function>
Operator::Made build(const Recipe &recipe) {
  const auto *input = recipe.inputs.size() == 1 ? dyn_cast<Operation>(recipe.inputs[0]) : nullptr;
  if (!input || input->shape.size() != 3 || input->shape[1] == 0 || !isWorkingType(*input->dtype) ||
      (Function == SumOfSquares && !input->dtype->isFloat()))
    return fail("a reduction takes one input of a working type, with elements along the middle one "
                "of three axes");
  auto made = std::make_unique<ReductionData>(Function, input);
  if (made->shape != recipe.shape || made->dtype != recipe.dtype)
    return fail("this reduction gives {0} by {1} elements of {2}", made->shape[0], made->shape[1],
                made->dtype->name);
  return made;
}

constexpr Operator operators[] = {{"sum", build<Sum>},
                                  {"sum_of_squares", build<SumOfSquares>},
                                  {"amin", build<Minimum>},
                                  {"amax", build<Maximum>}};

template <Reduction Function, typename T>
class Reducer {
public:
  /// Integers are added in a type that cannot overflow.
  using Total = std::conditional_t<std::floating_point<T>, double, __int128>;

  static Error run(TileEvaluator &evaluator, const ReductionData &self, uint64_t first,
                   uint64_t total, char *output) {
    uint64_t fetched = tileBytesOf(*self.input) / sizeof(T), slice = self.length * self.inner;
    for (uint64_t done = 0; done < total;) {
      uint64_t column = (first + done) % self.inner,
               width = std::min(self.inner - column, total - done);
      uint64_t start = (first + done) / self.inner * slice + column;
      // Small slices are fetched many at a time, and a large one a few rows at a time.
      uint64_t slices =
          width < self.inner ? 1 : std::clamp<uint64_t>(fetched / slice, 1, (total - done) / width);
      uint64_t step = std::max<uint64_t>(fetched / self.inner, 1);
      Totals totals;
      for (uint64_t row = 0; row < self.length; row += step) {
        uint64_t rows = std::min(step, self.length - row), begin = start + row * self.inner;
        uint64_t end = begin + (slices - 1) * slice + (rows - 1) * self.inner + width;
        TRY(evaluator.borrow(
            *self.input, {begin * sizeof(T), end * sizeof(T)}, [&](StringRef bytes) {
              for (uint64_t each = 0; each < slices; ++each) {
                if (row == 0)
                  totals.assign(self.inner == 1 ? lanes : width, initial());
                take(totals, bytes.data() + each * slice * sizeof(T), rows, self.inner);
                if (row + rows == self.length &&
                    !finish(totals, width, output + (done + each * width) * sizeof(Result)))
                  evaluator.log.noteOverflow(self);
              }
            }));
      }
      done += slices * width;
    }
    return Error::success();
  }

private:
  using Totals = SmallVector<Total, lanes>;
  using Result = std::conditional_t<std::floating_point<T>, double, int64_t>;

  static void take(Totals &totals, const char *input, uint64_t rows, uint64_t pitch) {
    if (pitch == 1)
      return runVectorised<takeRow>(totals.data(), input, rows);
    for (uint64_t row = 0; row < rows; ++row)
      runVectorised<takeColumns>(totals.data(), input + row * pitch * sizeof(T), totals.size());
  }

  /// False if a result overflows. Sums of float32 cannot.
  static bool finish(Totals &totals, uint64_t width, char *output) {
    for (Total partial : ArrayRef(totals).drop_front(width))
      totals[0] = join(totals[0], partial);
    bool fits = true;
    for (uint64_t index = 0; index < width; ++index) {
      auto result = static_cast<Result>(totals[index]);
      storeAt(output, index, result);
      fits &= std::floating_point<T> ? sizeof(T) == 4 || Function >= Minimum || !std::isinf(result)
                                     : result == totals[index];
    }
    return fits;
  }

  static constexpr Total initial() {
    constexpr Total most =
        std::floating_point<T> ? std::numeric_limits<T>::infinity() : std::numeric_limits<T>::max();
    return Function == Minimum ? most : Function == Maximum ? -most - 1 : 0;
  }

  [[gnu::always_inline]] static Total join(Total total, Total value) {
    if (Function < Minimum)
      return total + value;
    bool isNan = total != total; // NOLINT(misc-redundant-expression)
    return isNan || (Function == Minimum ? total < value : total > value) ? total : value;
  }

  [[gnu::always_inline]] static void takeFew(Total *__restrict totals, const char *__restrict input,
                                             uint64_t count) {
    for (uint64_t i = 0; i < count; ++i) {
      Total value = loadAt<T>(input, i);
      totals[i] = join(totals[i], Function == SumOfSquares ? value * value : value);
    }
  }

  [[gnu::always_inline]] static void takeRow(Total *totals, const char *input, uint64_t count) {
    for (; count >= lanes; count -= lanes, input += lanes * sizeof(T))
      takeFew(totals, input, lanes);
    takeFew(totals, input, count);
  }

  [[gnu::always_inline]] static void takeColumns(Total *totals, const char *input, uint64_t count) {
    for (; count >= lanes; count -= lanes, input += lanes * sizeof(T), totals += lanes)
      takeFew(totals, input, lanes);
    takeFew(totals, input, count);
  }
};

template <typename T>
constexpr std::array reducers{Reducer<Sum, T>::run, Reducer<SumOfSquares, T>::run,
                              Reducer<Minimum, T>::run, Reducer<Maximum, T>::run};

} // namespace

ArrayRef<Operator> ReductionData::definitions() { return operators; }

bool ReductionData::classof(const Data *data) {
  const Operator *kind = isa<Operation>(data) ? &cast<Operation>(data)->kind() : nullptr;
  return llvm::any_of(operators, [&](const Operator &each) { return &each == kind; });
}

ReductionData::ReductionData(Reduction function, const Operation *input)
    : Operation(resultType(*input->dtype), {input->shape[0], input->shape[2]}, input),
      function(function), input(input), length(input->shape[1]), inner(input->shape[2]),
      extents{input->shape[0], input->shape[2]} {
  shape = extents;
  computes = true;
  isKept = inner > 1 || length > shortRow || !input->readsInOrder;
}

Error ReductionData::compute(TileEvaluator &evaluator, uint64_t offset,
                             MutableArrayRef<char> tile) const {
  const DType &type = *input->dtype;
  auto reduce = (!type.isFloat()  ? reducers<int64_t>
                 : type.size == 4 ? reducers<float>
                                  : reducers<double>)[static_cast<size_t>(function)];
  return reduce(evaluator, *this, offset / dtype->size, tile.size() / dtype->size, tile.data());
}

void ReductionData::trace(ByteRange range, Need need) const {
  uint64_t from = inner * dtype->size, to = length * inner * input->dtype->size;
  need(*input, {range.begin / from * to, llvm::divideCeil(range.end, from) * to});
}

} // namespace ckpt
