#include "Data/Lookup.h"

#include "Data/TileEvaluator.h"
#include "Data/Vectors.h"
#include "Support/Errors.h"
#include "Support/Limits.h"

namespace ckpt {

static Operator::Made build(const Recipe &recipe) {
  if (recipe.inputs.size() != 2 || !llvm::all_of(recipe.inputs, llvm::IsaPred<Operation>))
    return fail("lookup takes a table and an index, such as two views");
  const auto *table = cast<Operation>(recipe.inputs[0]), *index = cast<Operation>(recipe.inputs[1]);
  if (table->shape.empty() || table->dtype != recipe.dtype || index->dtype != DType::named("i64") ||
      !llvm::equal(recipe.shape, llvm::concat<const int64_t>(index->shape, table->shape.slice(1))))
    return fail("lookup takes an index of int64, and gives a row of the table for each element");
  return std::make_unique<LookupData>(table, index, recipe.shape);
}

constexpr Operator LookupData::definition{"lookup", ckpt::build};

LookupData::LookupData(const Operation *table, const Operation *index, ArrayRef<int64_t> shape)
    : OperationOf(*table->dtype, shape, {table, index}), operands{table, index} {
  computes = true;
  readsInOrder = index->readsInOrder;
}

Error LookupData::compute(TileEvaluator &evaluator, uint64_t offset,
                          MutableArrayRef<char> tile) const {
  StringRef rows = TRY(evaluator.whole(table()));
  uint64_t width = rowBytes(), count = table().shape[0], end = offset + tile.size();
  uint64_t step = limits::chunkBytes / sizeof(int64_t), last = llvm::divideCeil(end, width);
  std::optional<int64_t> stray;
  for (uint64_t first = offset / width; first < last && !stray; first += step) {
    ByteRange wanted{first * sizeof(int64_t), std::min(first + step, last) * sizeof(int64_t)};
    TRY(evaluator.borrow(index(), wanted, [&](StringRef numbers) {
      for (uint64_t i = 0; i < numbers.size() / sizeof(int64_t) && !stray; ++i) {
        auto number = loadAt<uint64_t>(numbers.data(), i);
        uint64_t start = (first + i) * width, begin = std::max(start, offset);
        StringRef row =
            rows.substr(number * width + (begin - start), std::min(start + width, end) - begin);
        if (number >= count)
          stray = static_cast<int64_t>(number);
        else
          llvm::copy(row, &tile[begin - offset]);
        if (rows.size() > limits::chunkBytes)
          doneReading(row);
      }
    }));
  }
  return stray ? fail("lookup is given the index {0}, for a table of {1} rows", *stray, count)
               : Error::success();
}

void LookupData::trace(ByteRange range, Need need) const {
  need(table(), {0, table().size});
  need(index(), {range.begin / rowBytes() * sizeof(int64_t),
                 llvm::divideCeil(range.end, rowBytes()) * sizeof(int64_t)});
}

} // namespace ckpt
