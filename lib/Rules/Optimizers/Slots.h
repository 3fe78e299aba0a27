// The parameters of an optimizer, each with its state and its names.
#pragma once

#include "Rules/Keys/KeySpace.h"

#include <deque>

namespace ckpt {

/// One parameter of an optimizer.
struct Slot {
  /// The name by which the optimizer knows it, or else lists it; empty if it has none.
  StringRef name() const { return textOf(id).value_or(listedName); }

  size_t group;
  Value *id; ///< The parameter itself, its number or its name.
  Table state;
  StringRef listedName; ///< From its group's `param_names`.
  /// The first and last entries of a space that it can be.
  size_t first = 0, last = 0;
  std::string newKey;
  bool removed = false;
};

using Slots = std::deque<Slot>;

Slots slotsOf(const OptimizerView &optimizer);
/// Makes `slots` the optimizer's parameters. Numbers are given anew.
void assignSlots(Graph &graph, const OptimizerView &optimizer, const Slots &slots);

bool isMoment(Entry entry);
/// The shape that a slot's moments agree on, if they have dimensions.
std::optional<ArrayRef<int64_t>> shapeOf(const Slot &slot);
bool canBe(const Slot &slot, const KeyEntry &entry);

/// An entry of an optimizer's state dict that has been flattened, as in `state.fc.weight.exp_avg`.
struct FlatEntry {
  size_t position;
  /// Its key, in three parts.
  StringRef head, name, field;
};

std::vector<FlatEntry> flatEntriesOf(const KeySpace &space);

/// A kind of state that has something for each parameter.
struct StateKind {
  StringRef name, possessive;
  /// It holds the parameters' own values, and so follows even an edit that keeps their layout.
  bool holdsCopies;
};

constexpr StateKind optimizersState{"this optimizer's state", "the optimizer's ", false},
    movingAverage{"this moving average", "the average's ", true};

/// Says that `what` cannot follow an edit, and how to do without it.
std::string cannotFollow(const StateKind &what, StringRef key, StringRef why);

} // namespace ckpt
