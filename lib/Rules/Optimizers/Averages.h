// Finds the moving averages of a model's parameters. An edit of a parameter must be applied to its
// average too.
#pragma once

#include "Rules/Optimizers/Slots.h"

namespace ckpt {

/// Copies of all the parameters, in a list or by name.
struct Average {
  Value *copies() const { return table.get(name); }

  Node *owner;
  Table table;
  StringRef name;
};

std::vector<Average> findAverages(Workspace &workspace);

/// The tensors of an average that is a list in the order of the parameters. Empty for any other
/// average.
SmallVector<Value *> listedCopies(const Average &average);

/// Presents the average as an optimizer's slots. Each copy is the only moment of its parameter.
Slots slotsOf(Graph &graph, const Average &average);

/// An average that is keyed by name is edited like any other state dict, but a `match` may skip it.
/// Refuses an edit that has changed the model and left such an average behind.
Error checkAverageByName(PassReporter &reporter, const Average &average, ArrayRef<SpaceEdit> edits);

} // namespace ckpt
