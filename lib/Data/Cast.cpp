#include "Data/Cast.h"

#include "Data/Element.h"
#include "Data/Fusion.h"
#include "Data/TileEvaluator.h"
#include "Support/Errors.h"
#include "Support/Limits.h"

namespace ckpt {

static Operator::Made build(const Recipe &recipe) {
  const auto *input = recipe.inputs.size() == 1 ? dyn_cast<Operation>(recipe.inputs[0]) : nullptr;
  if (!input || input->shape != recipe.shape)
    return fail("cast takes one input of its own shape, such as a view");
  if (!input->dtype->isReal() || !recipe.dtype->isReal())
    return fail("{0} cannot be cast to {1}", input->dtype->name, recipe.dtype->name);
  return std::make_unique<CastData>(input, *recipe.dtype);
}

constexpr Operator CastData::definition{"cast", ckpt::build};

Error CastData::compute(TileEvaluator &evaluator, uint64_t offset,
                        MutableArrayRef<char> tile) const {
  if (computes)
    return computeFused(evaluator, *this, offset, tile);
  const DType &from = *input->dtype, &to = *dtype;
  uint64_t first = offset / to.size, total = tile.size() / to.size, misfits = 0;
  uint64_t step = (readsInOrder ? limits::chunkBytes : tileBytesOf(*input)) / from.size;
  for (uint64_t done = 0; done < total; done += step) {
    uint64_t count = std::min(step, total - done), start = (first + done) * from.size;
    TRY(evaluator.borrow(*input, {start, start + count * from.size}, [&](StringRef elements) {
      misfits += convertElements(from, elements.data(), to, &tile[done * to.size], count);
    }));
  }
  if (misfits > 0)
    evaluator.log.noteOverflow(*this);
  return Error::success();
}

void CastData::trace(ByteRange range, Need need) const {
  auto scaled = [&](uint64_t at) { return at / dtype->size * input->dtype->size; };
  need(*input, {scaled(range.begin), scaled(range.end)});
}

} // namespace ckpt
