// Finds the moving averages of a model's parameters, which must follow their edits.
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

/// The tensors of an average that is a list, and so goes by the order of the parameters.
SmallVector<Value *> listedCopies(const Average &average);

/// The average as an optimizer would have it: each copy is the one moment of its parameter.
Slots slotsOf(Graph &graph, const Average &average);

/// An average by name is a state dict like any other, but a `match` may have passed it over.
Error checkAverageByName(PassReporter &reporter, const Average &average, ArrayRef<SpaceEdit> edits);

} // namespace ckpt
