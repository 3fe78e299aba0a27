#include "Data/Swap.h"

#include "Data/TileEvaluator.h"
#include "Support/Errors.h"

namespace ckpt {

static Operator::Made build(const Recipe &recipe) {
  const Attribute *word = recipe.find("");
  if (recipe.inputs.size() != 1 || !word)
    return fail("swap takes one input and the size of a word");
  if (!llvm::is_contained({2, 4, 8}, word->values[0]))
    return fail("a word has 2, 4 or 8 bytes");
  if (recipe.inputs[0]->size % word->values[0] != 0)
    return fail("{0} bytes do not make words of {1}", recipe.inputs[0]->size, word->values[0]);
  return std::make_unique<SwapData>(recipe.inputs[0], word->values[0]);
}

static constexpr StringRef attributeNames[] = {""};
constexpr Operator SwapData::definition{"swap", ckpt::build, attributeNames, /*statesType=*/false};

SwapData::SwapData(const Data *input, int64_t wordSize)
    : OperationOf(*DType::named("u" + std::to_string(8 * wordSize)), {}, input), input(input),
      wordSize(wordSize), count(static_cast<int64_t>(input->size) / wordSize) {
  shape = count;
  size = input->size;
}

Error SwapData::compute(TileEvaluator &evaluator, uint64_t offset,
                        MutableArrayRef<char> tile) const {
  TRY(evaluator.read(*input, offset, tile));
  for (char *word = tile.begin(); word != tile.end(); word += wordSize)
    std::reverse(word, word + wordSize);
  return Error::success();
}

} // namespace ckpt
