#include "Data/Concat.h"

#include "Data/TileEvaluator.h"
#include "Support/Errors.h"

#include "llvm/Support/MathExtras.h"

namespace ckpt {
namespace {

/// With more parts than this side by side, a small tile would take a sliver from each of many
/// files.
constexpr size_t fewColumns = 8;

/// The place of one part in each row of the result, in bytes.
struct Column {
  /// How many bytes of the part come before this byte of the result.
  uint64_t before(uint64_t offset) const {
    return offset / rowBytes * width + std::clamp(offset % rowBytes, start, start + width) - start;
  }

  /// Puts the part's bytes from `position` on into a tile of the result that starts at `offset`.
  void scatter(StringRef bytes, uint64_t position, MutableArrayRef<char> tile,
               uint64_t offset) const {
    uint64_t at = position / width * rowBytes + start;
    for (uint64_t skipped = position % width; !bytes.empty(); at += rowBytes, skipped = 0) {
      StringRef run = bytes.take_front(width - skipped);
      llvm::copy(run, &tile[at + skipped - offset]);
      bytes = bytes.drop_front(run.size());
    }
  }

  uint64_t rowBytes, start, width;
};

void forEachPart(const ConcatData &data, ByteRange range,
                 function_ref<void(const Data &, ByteRange, const Column &)> visit) {
  Column column{data.size / data.rows, 0, 0};
  for (const Data *part : data.parts) {
    if ((column.start += column.width) >= range.end || range.size() == 0)
      return;
    column.width = part->size / data.rows;
    if (ByteRange own{column.before(range.begin), column.before(range.end)}; own.size() > 0)
      visit(*part, own, column);
  }
}

Operator::Made build(const Recipe &recipe) {
  const Attribute *given = recipe.find("rows");
  int64_t rows = !given ? 1 : given->isList ? 0 : given->values[0];
  uint64_t count = 0;
  for (const Data *part : recipe.inputs) {
    if (part->dtype != recipe.dtype)
      return fail("each input of this concat must be of {0}, as a view can make it",
                  recipe.dtype->name);
    if (rows == 0 || part->size / part->dtype->size % rows != 0)
      return fail("the rows of this concat do not divide the elements of each input");
    count = llvm::SaturatingAdd(count, part->size / part->dtype->size);
  }
  if (recipe.inputs.empty() || count != recipe.elementCount())
    return fail("{0} elements are given for a concat of {1}", count, recipe.elementCount());
  return std::make_unique<ConcatData>(recipe.inputs, recipe.shape, rows);
}

constexpr StringRef attributeNames[] = {"rows"};

} // namespace

constexpr Operator ConcatData::definition{"concat", ckpt::build, attributeNames};

ConcatData::ConcatData(ArrayRef<const Data *> parts, ArrayRef<int64_t> shape, int64_t rows)
    : OperationOf(*parts[0]->dtype, shape, parts), parts(parts), rows(rows) {
  readsInOrder &= rows == 1 || parts.size() <= fewColumns;
}

SmallVector<Attribute, 2> ConcatData::attributes() const {
  return SmallVector<Attribute, 2>(rows > 1, {"rows", rows});
}

Error ConcatData::compute(TileEvaluator &evaluator, uint64_t offset,
                          MutableArrayRef<char> tile) const {
  Error first = Error::success();
  forEachPart(*this, {offset, offset + tile.size()},
              [&](const Data &part, ByteRange own, const Column &column) {
                if (first)
                  return;
                first =
                    rows == 1
                        ? evaluator.read(part, own.begin,
                                         tile.slice(column.start + own.begin - offset, own.size()))
                        : evaluator.borrow(part, own, [&](StringRef bytes) {
                            column.scatter(bytes, own.begin, tile, offset);
                          });
              });
  return first;
}

void ConcatData::trace(ByteRange range, Need need) const {
  forEachPart(*this, range,
              [&](const Data &part, ByteRange own, const Column &) { need(part, own); });
}

} // namespace ckpt
