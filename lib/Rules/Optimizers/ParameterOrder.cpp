#include "Rules/Optimizers/ParameterOrder.h"

#include "IR/Paths.h"
#include "Rules/Optimizers/Averages.h"
#include "Support/Text.h"

#include "llvm/ADT/StringExtras.h"

namespace ckpt {
namespace {

bool isPositional(Node *node) {
  auto optimizer = OptimizerView::of(node);
  return optimizer && (!optimizer->state.entries().empty() || optimizer->groups.size() > 1) &&
         llvm::any_of(optimizer->groups, [](Table group) {
           auto numbers = integersOf(group.get("params"));
           return numbers && !numbers->empty();
         });
}

auto learnable(const KeySpace &space) {
  return llvm::make_filter_range(space.entries, [&](const KeyEntry &entry) {
    Tensor *tensor = tensorOf(entry.value);
    return space.isModule() ? isa<Variable>(entry.value) : tensor && tensor->dtype->isFloat();
  });
}

/// The first key that `state_dict()` could not give where it stands. That lists a module's own
/// tensors, then each child's together, and numbered children in their order.
const KeyEntry *findImpossible(const KeySpace &space) {
  llvm::StringMap<StringRef> lastChild;
  llvm::StringSet<> seen;
  for (const KeyEntry &entry : learnable(space)) {
    StringRef module = splitKey(entry.key).first;
    if (lastChild.contains(module))
      return &entry;
    for (; !module.empty(); module = splitKey(module).first) {
      auto [parent, name] = splitKey(module);
      StringRef previous = std::exchange(lastChild[parent], name);
      uint64_t number = 0, previousNumber = 0;
      if (previous != name &&
          (!seen.insert(module).second ||
           (llvm::to_integer(name, number, 10) && llvm::to_integer(previous, previousNumber, 10) &&
            number < previousNumber)))
        return &entry;
    }
  }
  return nullptr;
}

/// The first entry that has overtaken another. A state dict's keys say where its model has them,
/// and a module's parameters are where they are.
const KeyEntry *findOvertaking(const KeySpace &before, const KeySpace &after) {
  llvm::DenseMap<Value *, size_t> positions;
  for (auto [position, entry] : llvm::enumerate(before.entries))
    positions.try_emplace(entry.value, position);
  llvm::DenseSet<Value *> seen;
  size_t reached = 0;
  for (const KeyEntry &entry : learnable(after)) {
    if (after.isModule() && !seen.insert(entry.value).second)
      continue;
    size_t position = after.isModule() ? positions.lookup_or(entry.value, SIZE_MAX)
                                       : before.find(entry.key).value_or(SIZE_MAX);
    if (position != SIZE_MAX && position < std::exchange(reached, position))
      return &entry;
  }
  return nullptr;
}

} // namespace

std::optional<PositionalState> findPositionalState(Workspace &workspace) {
  for (auto subjects = workspace.graph.subjects(); Node *optimizer : subjects->optimizers)
    if (isPositional(optimizer))
      return PositionalState{optimizer, optimizersState};
  for (const Average &average : findAverages(workspace))
    if (!listedCopies(average).empty())
      return PositionalState{average.owner, movingAverage};
  return std::nullopt;
}

Expected<std::optional<TrainingFault>> findReordering(const PositionalState &state,
                                                      const KeySpace &before) {
  KeySpace space = TRY(KeySpace::of(before.owner));
  const KeyEntry *entry = findOvertaking(before, space);
  if (!entry && !space.isModule() && !findImpossible(before))
    entry = findImpossible(space);
  if (!entry)
    return std::nullopt;
  return TrainingFault{
      cannotFollow(state.what, "",
                   formatted("it goes by the order of the parameters, in which {0} has moved, and "
                             "only --like=NEW_MODEL gives the new order",
                             quote(entry->key))),
      state.owner};
}

} // namespace ckpt
