#include "Data/Product.h"

#include "Data/Multiply.h"
#include "Data/TileEvaluator.h"
#include "Data/Vectors.h"
#include "Support/Errors.h"

#include <cmath>

namespace ckpt {
namespace {

/// The most of an operand that is fetched at once.
constexpr uint64_t fetchBytes = 2 << 20;

Operator::Made build(const Recipe &recipe) {
  auto isMatrix = [&](const Data *input) {
    return isa<Operation>(input) && cast<Operation>(input)->shape.size() == 2 &&
           input->dtype == recipe.dtype;
  };
  if (recipe.inputs.size() != 2 || !llvm::all_of(recipe.inputs, isMatrix) ||
      !recipe.dtype->isFloat() || recipe.dtype->size < 4)
    return fail("matmul takes two matrices of its own type, float32 or float64");
  const auto *left = cast<Operation>(recipe.inputs[0]), *right = cast<Operation>(recipe.inputs[1]);
  if (left->shape[1] != right->shape[0] || left->shape[1] == 0 ||
      recipe.shape != ArrayRef<int64_t>{left->shape[0], right->shape[1]})
    return fail("the shapes of this matmul do not fit");
  return std::make_unique<ProductData>(left, right);
}

using Copy = SmallVector<double, 0>;

/// A stream puts elements at any offset, and Eigen needs them aligned.
const char *aligned(StringRef bytes, size_t unit, Copy &copy) {
  if (reinterpret_cast<uintptr_t>(bytes.data()) % unit == 0)
    return bytes.data();
  copy.resize_for_overwrite(llvm::divideCeil(bytes.size(), sizeof(double)));
  return static_cast<const char *>(std::memcpy(copy.data(), bytes.data(), bytes.size()));
}

[[gnu::always_inline]] inline bool hasNonFiniteFloat(const char *bytes) {
  uint32_t marks = 0;
  for (size_t i = 0; i < blockElements; ++i)
    marks |= markIfNotFinite<uint32_t>(loadAt<float>(bytes, i));
  return marks >> 31;
}

bool isFinite(const DType &type, StringRef bytes) {
  constexpr size_t blockBytes = blockElements * sizeof(float);
  for (; type.size == 4 && bytes.size() >= blockBytes; bytes = bytes.drop_front(blockBytes))
    if (runVectorised<hasNonFiniteFloat>(bytes.data()))
      return false;
  for (size_t i = 0; i < bytes.size() / type.size; ++i)
    if (!std::isfinite(type.size == 4 ? loadAt<float>(bytes.data(), i)
                                      : loadAt<double>(bytes.data(), i)))
      return false;
  return true;
}

} // namespace

constexpr Operator ProductData::definition{"matmul", ckpt::build};

ProductData::ProductData(const Operation *left, const Operation *right)
    : OperationOf(*left->dtype, {left->shape[0], right->shape[1]}, {left, right}),
      operands{left, right}, extents{left->shape[0], right->shape[1]} {
  shape = extents;
  computes = true;
  isKept = size <= (left->size + right->size) / 16;
  readsInOrder = left->readsInOrder;
}

/// A tile is the end of one row, whole rows, and the start of one.
Error ProductData::compute(TileEvaluator &evaluator, uint64_t offset,
                           MutableArrayRef<char> tile) const {
  uint64_t first = offset / dtype->size, total = tile.size() / dtype->size, width = shape[1];
  uint64_t mostRows =
      std::max<uint64_t>(std::max(fetchBytes, tileBytesOf(left())) / dtype->size / length(), 1);
  for (uint64_t done = 0; done < total;) {
    uint64_t column = (first + done) % width, columns = std::min(width - column, total - done);
    uint64_t rows = columns < width ? 1 : std::min((total - done) / width, mostRows);
    TRY(computeBox(evaluator, (first + done) / width, rows, column, columns,
                   &tile[done * dtype->size]));
    done += rows * columns;
  }
  return Error::success();
}

Error ProductData::computeBox(TileEvaluator &evaluator, uint64_t row, uint64_t rows,
                              uint64_t column, uint64_t columns, char *output) const {
  uint64_t unit = dtype->size, width = shape[1];
  StringRef factors = TRY(evaluator.whole(right()));
  Copy leftCopy, rightCopy, resultCopy;
  StringRef box(output, rows * columns * unit);
  auto *result = const_cast<char *>(aligned(box, unit, resultCopy));
  // Several rows are fetched whole, and a single long one in pieces.
  uint64_t piece = rows > 1 ? length() : fetchBytes / unit;
  uint64_t step = std::max<uint64_t>(fetchBytes / unit / width, 1);
  for (uint64_t start = 0; start < length(); start += piece) {
    uint64_t count = std::min(piece, length() - start), begin = row * length() + start;
    ByteRange range{begin * unit, (begin + (rows - 1) * length() + count) * unit};
    TRY(evaluator.borrow(left(), range, [&](StringRef bytes) {
      const char *numbers = aligned(bytes, unit, leftCopy);
      for (uint64_t at = 0; at < count; at += step) {
        uint64_t depth = std::min(step, count - at);
        StringRef part = factors.substr(((start + at) * width + column) * unit,
                                        ((depth - 1) * width + columns) * unit);
        multiply({.isDouble = unit == 8,
                  .adds = start + at > 0,
                  .rows = rows,
                  .length = depth,
                  .columns = columns,
                  .left = numbers + at * unit,
                  .right = aligned(part, unit, rightCopy),
                  .leftPitch = length(),
                  .rightPitch = width,
                  .output = result});
        doneReading(part);
      }
    }));
  }
  if (result != output)
    std::memcpy(output, result, box.size());
  if (!isFinite(*dtype, box))
    evaluator.log.noteOverflow(*this);
  return Error::success();
}

void ProductData::trace(ByteRange range, Need need) const {
  uint64_t from = shape[1] * dtype->size, to = length() * dtype->size;
  need(left(), {range.begin / from * to, llvm::divideCeil(range.end, from) * to});
  need(right(), {0, right().size});
}

} // namespace ckpt
