#include "Data/Fusion.h"

#include "Data/Cast.h"
#include "Data/Element.h"
#include "Data/Kernels.h"
#include "Data/TileEvaluator.h"
#include "Data/Transpose.h"
#include "Data/View.h"
#include "Support/Errors.h"

#include <cmath>

namespace ckpt {
namespace {

/// Beyond so many steps, an operator is an input like any other.
constexpr size_t mostSteps = 1024;
/// The inputs are fetched this many elements at a time.
constexpr uint64_t chunkElements = 64 * blockElements;

bool isConstant(const Data &data) {
  const auto *view = dyn_cast<ViewData>(&data);
  return view && !view->strides.empty() &&
         llvm::all_of(llvm::zip(view->shape, view->strides),
                      [](auto axis) { return get<0>(axis) == 1 || get<1>(axis) == 0; });
}

class Fusion {
public:
  Fusion(TileEvaluator &evaluator, const Operation &root) : evaluator(evaluator) {
    add(root);
    size_t bytes = 0;
    for (Step &step : steps)
      step.home = std::exchange(bytes, bytes + blockElements * step.data->dtype->size);
    memory.resize_for_overwrite(bytes);
  }

  Error run(uint64_t offset, MutableArrayRef<char> tile) {
    uint64_t permutedBytes = 0, tileBytes = 0;
    for (Step &step : steps) {
      unsigned size = step.data->dtype->size;
      if (step.role == Role::Constant)
        TRY(evaluator.borrow(*step.data, {0, size}, [&](StringRef element) {
          repeatElement(size, element.data(), blockElements, &memory[step.home]);
        }));
      if (step.role == Role::Input && isa<Operation>(step.data) &&
          !cast<Operation>(step.data)->readsInOrder) {
        permutedBytes += size;
        tileBytes = tileBytesOf(*step.data);
      }
      step.block = &memory[step.home];
    }
    uint64_t chunk = std::max(chunkElements, tileBytes / std::max<uint64_t>(permutedBytes, 1));
    uint64_t size = steps.back().data->dtype->size, total = tile.size() / size;
    for (uint64_t done = 0; done < total; done += chunk)
      TRY(fetchAndRun(inputs, offset / size + done, std::min(chunk, total - done),
                      &tile[done * size]));
    return Error::success();
  }

private:
  enum class Role : uint8_t { Input, Constant, Cast, Arithmetic };
  struct Step {
    const Data *data;
    Role role;
    std::array<size_t, 3> operands{};
    Kernel kernel = nullptr;
    /// Where its own block lies in `memory`, and where its current elements are.
    size_t home = 0;
    const char *block = nullptr;
    /// For an input: the chunk that has been fetched.
    const char *chunk = nullptr;
  };

  size_t add(const Data &given) {
    const Data *origin = originOf(given).first;
    const Data &data = origin->size == given.size && origin->dtype == given.dtype ? *origin : given;
    if (auto known = positions.find(&data); known != positions.end())
      return known->second;
    Step step{&data, isConstant(data) ? Role::Constant : Role::Input};
    const auto *arithmetic = dyn_cast<ElementwiseData>(&data);
    if ((arithmetic || isa<CastData>(data)) && steps.size() < mostSteps) {
      ArrayRef<const Data *> operands = cast<Operation>(data).inputs();
      for (auto [operand, position] : llvm::zip(operands, step.operands))
        position = add(*operand);
      step.role = arithmetic ? Role::Arithmetic : Role::Cast;
      step.kernel = arithmetic ? kernelFor(arithmetic->function, *operands.back()->dtype) : nullptr;
    }
    if (step.role == Role::Input)
      inputs.push_back(steps.size());
    steps.push_back(step);
    return positions[&data] = steps.size() - 1;
  }

  /// All the inputs are borrowed at once, each inside the one before.
  Error fetchAndRun(ArrayRef<size_t> unfetched, uint64_t first, uint64_t count, char *output) {
    if (unfetched.empty()) {
      for (uint64_t at = 0; at < count; at += blockElements)
        runBlock(at, std::min(blockElements, count - at), output);
      return Error::success();
    }
    Step &input = steps[unfetched.front()];
    uint64_t size = input.data->dtype->size;
    std::optional<Error> rest;
    TRY(evaluator.borrow(*input.data, {first * size, (first + count) * size}, [&](StringRef bytes) {
      input.chunk = bytes.data();
      rest.emplace(fetchAndRun(unfetched.drop_front(), first, count, output));
    }));
    return rest ? std::move(*rest) : Error::success();
  }

  void runBlock(uint64_t at, uint64_t count, char *output) {
    bool isWhole = count == blockElements, hasOddFloats = false;
    for (Step &step : steps) {
      const DType &type = *step.data->dtype;
      char *own = &step == &steps.back() && isWhole ? output + at * type.size : &memory[step.home];
      step.block = step.role == Role::Input && isWhole ? step.chunk + at * type.size : own;
      const auto [first, second, third] = step.operands;
      bool failed = false;
      if (step.role == Role::Input && !isWhole) {
        // Copies of a real element cannot fail where no real one does.
        std::memcpy(own, step.chunk + at * type.size, count * type.size);
        repeatElement(type.size, own, blockElements - count, own + count * type.size);
      } else if (step.role == Role::Cast) {
        failed = convertElements(*steps[first].data->dtype, steps[first].block, type, own,
                                 blockElements) > 0;
      } else if (step.role == Role::Arithmetic) {
        (type.isFloat() ? hasOddFloats : failed) |=
            step.kernel(steps[first].block, steps[second].block, steps[third].block, own);
      }
      if (failed)
        evaluator.log.noteOverflow(*step.data);
    }
    if (hasOddFloats)
      findOverflow(count);
    if (unsigned size = steps.back().data->dtype->size; !isWhole)
      std::memcpy(output + at * size, steps.back().block, count * size);
  }

  /// 0 for a finite element, 1 for an infinity, 2 for NaN.
  static int oddnessOf(const Step &step, size_t index) {
    const DType &type = *step.data->dtype;
    double value = !type.isFloat()  ? 0
                   : type.size == 4 ? loadAt<float>(step.block, index)
                                    : loadAt<double>(step.block, index);
    return std::isnan(value) ? 2 : std::isinf(value);
  }

  /// An infinity or a NaN of the inputs may pass. One that arithmetic has made may not, unless
  /// `where` leaves it out.
  void findOverflow(uint64_t count) {
    SmallVector<const Data *> culprits(steps.size());
    for (size_t index = 0; index < count; ++index) {
      for (auto [step, culprit] : llvm::zip(steps, culprits)) {
        culprit = step.role == Role::Cast ? culprits[step.operands[0]] : nullptr;
        if (step.role != Role::Arithmetic)
          continue;
        Elementwise function = cast<ElementwiseData>(step.data)->function;
        ArrayRef<size_t> operands = ArrayRef(step.operands).take_front(arityOf(function));
        if (function == Elementwise::Where)
          operands = operands.slice(steps[operands[0]].block[index] ? 1 : 2, 1);
        int inherited = 0;
        for (size_t operand : operands) {
          inherited = std::max(inherited, oddnessOf(steps[operand], index));
          culprit = culprit ? culprit : culprits[operand];
        }
        if (!culprit && oddnessOf(step, index) > inherited)
          culprit = step.data;
      }
      if (culprits.back())
        return evaluator.log.noteOverflow(*culprits.back());
    }
  }

  TileEvaluator &evaluator;
  /// Operands come before their users, and the root last.
  SmallVector<Step, 16> steps;
  SmallVector<size_t> inputs;
  llvm::SmallDenseMap<const Data *, size_t, 16> positions;
  SmallVector<char, 0> memory;
};

} // namespace

Error computeFused(TileEvaluator &evaluator, const Operation &root, uint64_t offset,
                   MutableArrayRef<char> tile) {
  return Fusion(evaluator, root).run(offset, tile);
}

} // namespace ckpt
