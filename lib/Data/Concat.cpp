#include "Data/Concat.h"

#include "Data/TileEvaluator.h"
#include "Support/Errors.h"

#include "llvm/Support/MathExtras.h"

namespace ckpt {

static Operator::Made build(const Recipe &recipe) {
  uint64_t count = 0;
  for (const Data *part : recipe.inputs) {
    if (part->dtype != recipe.dtype)
      return fail("each input of this concat must be of {0}, as a view can make it",
                  recipe.dtype->name);
    count = llvm::SaturatingAdd(count, part->size / part->dtype->size);
  }
  if (recipe.inputs.empty() || count != recipe.elementCount())
    return fail("{0} elements are given for a concat of {1}", count, recipe.elementCount());
  return std::make_unique<ConcatData>(recipe.inputs, recipe.shape);
}

constexpr Operator ConcatData::definition{"concat", ckpt::build};

Error ConcatData::compute(TileEvaluator &evaluator, uint64_t offset,
                          MutableArrayRef<char> tile) const {
  Error first = Error::success();
  trace({offset, offset + tile.size()}, [&](const Data &part, ByteRange range) {
    if (!first)
      first = evaluator.read(part, range.begin, tile.take_front(range.size()));
    tile = tile.drop_front(range.size());
  });
  return first;
}

void ConcatData::trace(ByteRange range, Need need) const {
  uint64_t start = 0;
  for (const auto *part = parts.begin(); start < range.end; start += (*part++)->size)
    if (uint64_t begin = std::max(start, range.begin),
        end = std::min(start + (*part)->size, range.end);
        begin < end)
      need(**part, {begin - start, end - start});
}

} // namespace ckpt
