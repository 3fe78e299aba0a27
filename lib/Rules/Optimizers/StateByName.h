// Finds and renames the parameters of an optimizer that keeps their names.
#pragma once

#include "Rules/Optimizers/Slots.h"

namespace ckpt {

bool isRenaming(const KeyChange &change);

/// For each slot, the position of its key in a KeySpace.
using NameFit = std::vector<size_t>;

/// Every way to match all the slots' names to keys of `space`. Either the names or the keys may
/// have an extra prefix from a wrapper, such as `module.`.
std::vector<NameFit> fitsByName(const Slots &slots, const KeySpace &space);

/// The best results of fitsByName over the spaces of all `edits`. Fits with matching shapes are
/// preferred, and among those the fits that need no prefix.
std::vector<std::pair<const SpaceEdit *, NameFit>> bestFitsByName(const Slots &slots,
                                                                  ArrayRef<SpaceEdit> edits);

/// Updates the slot's names after `oldKey` was renamed to `newKey`. Returns false if a new name
/// cannot be derived from the two keys.
bool renameSlot(Graph &graph, Slot &slot, StringRef oldKey, StringRef newKey);

/// Applies the renamings in `edits` to the parameter names that an optimizer records.
Error followRenaming(PassReporter &reporter, Node *owner, const OptimizerView &optimizer,
                     ArrayRef<SpaceEdit> edits);

/// Refuses an edit of a parameter that leaves its entries in a flattened optimizer behind. See
/// FlatEntry.
Error checkFlatOptimizers(PassReporter &reporter, ArrayRef<SpaceEdit> edits);

} // namespace ckpt
