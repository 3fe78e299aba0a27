#include "Rules/Run/WorkLimit.h"

#include "Support/Limits.h"

namespace ckpt {
namespace {

constexpr uint64_t valuesPerNode = 64, stepsPerValue = 16, containerCost = 4;

} // namespace

uint64_t sizeOf(Value *value) {
  if (auto *node = dyn_cast<Node>(value))
    return node->operands.size() + node->size();
  return isa<String>(value) ? Budget::costOf(cast<String>(value)->value) : 0;
}

WorkLimit::WorkLimit(const Graph &graph) : graph(graph), storagesRead(graph.storages().size()) {
  uint64_t bytes = graph.inputBytes(), weights = 0;
  for (const Storage *storage : graph.storages())
    weights = llvm::SaturatingAdd(weights, storage->bytes());
  values.allowed =
      limits::baseValues + bytes - std::min(bytes, weights) + valuesPerNode * graph.nodes().size();
  steps.allowed = stepsPerValue * values.allowed + limits::valuesPerByte * bytes;
}

Error WorkLimit::keep(Value *result) {
  if (result->id <= newest)
    return spendSteps(sizeOf(result));
  newest = result->id;
  uint64_t itself = isa<Tensor>(result)         ? tensorCost
                    : isa<Node, String>(result) ? containerCost
                                                : 1;
  return keepValues(itself + sizeOf(result));
}

void WorkLimit::allowListing(const Tensor &tensor) {
  unlisted.insert_range(graph.storages().take_front(std::exchange(storagesRead, 0)));
  if (!unlisted.erase(tensor.storage()))
    return;
  uint64_t room =
      2 * std::min({tensor.elementCount(), tensor.storage()->count, limits::listLength});
  values.allowed += room;
  steps.allowed += room;
}

Error WorkLimit::exceeded(const char *verb, const char *units, const Account &account) {
  return fail("the rules {0} more {1} than the limit of {2} for this file", verb, units,
              account.allowed);
}

} // namespace ckpt
