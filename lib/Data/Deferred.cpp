#include "Data/Deferred.h"

#include "Data/TileEvaluator.h"
#include "Support/Errors.h"

namespace ckpt {

Error DeferredData::compute(TileEvaluator &evaluator, uint64_t offset,
                            MutableArrayRef<char> tile) const {
  return evaluator.read(*TRY(evaluator.expanded(*this)), offset, tile);
}

} // namespace ckpt
