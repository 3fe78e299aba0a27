// Finds and renames the parameters of an optimizer that keeps their names.
#pragma once

#include "Rules/Optimizers/Slots.h"

namespace ckpt {

bool isRenaming(const KeyChange &change);

/// For each slot, the position of its key.
using NameFit = std::vector<size_t>;

/// The ways in which all the slots' names are keys of `space`. A wrapper may have given the names,
/// or the keys, a prefix that the others lack.
std::vector<NameFit> fitsByName(const Slots &slots, const KeySpace &space);

/// The best of those fits, over all spaces: with the right shapes, and then without a prefix.
std::vector<std::pair<const SpaceEdit *, NameFit>> bestFitsByName(const Slots &slots,
                                                                  ArrayRef<SpaceEdit> edits);

/// Gives a slot the names that go with `newKey`. False if one has nothing to do with `oldKey`.
bool renameSlot(Graph &graph, Slot &slot, StringRef oldKey, StringRef newKey);

/// Follows a renaming of keys in the names that an optimizer keeps.
Error followRenaming(PassReporter &reporter, Node *owner, const OptimizerView &optimizer,
                     ArrayRef<SpaceEdit> edits);

/// Refuses to edit a parameter without its entries in a flattened optimizer.
Error checkFlatOptimizers(PassReporter &reporter, ArrayRef<SpaceEdit> edits);

} // namespace ckpt
