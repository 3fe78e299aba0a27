// The parameters of an optimizer, each with its state and its names.
#pragma once

#include "Rules/Keys/KeySpace.h"

#include <deque>

namespace ckpt {

/// One parameter of an optimizer.
struct Slot {
  /// The name that keys the parameter's state, or else `listedName`. Empty if the parameter has no
  /// name.
  StringRef name() const { return textOf(id).value_or(listedName); }

  size_t group;
  Value *id; ///< The parameter itself, its number or its name.
  Table state;
  StringRef listedName; ///< From its group's `param_names`.
  /// The first and last positions in a KeySpace at which this parameter's key can be.
  size_t first = 0, last = 0;
  std::string newKey;
  bool removed = false;
};

using Slots = std::deque<Slot>;

Slots slotsOf(const OptimizerView &optimizer);
/// Replaces the optimizer's parameters and state by `slots`. Numbered parameters are renumbered
/// from 0.
void assignSlots(Graph &graph, const OptimizerView &optimizer, const Slots &slots);
/// Takes all parameters out of every optimizer, so that none can refuse a trial run of some rules.
void emptyOptimizers(Graph &graph);

/// A moment is any tensor in a parameter's state other than `step`, such as `exp_avg`.
bool isMoment(Entry entry);
/// The common shape of the slot's moments, ignoring scalars. Returns nullopt if there are no such
/// moments or their shapes differ.
std::optional<ArrayRef<int64_t>> shapeOf(const Slot &slot);
/// Whether `entry` is a tensor whose shape allows it to be the slot's parameter.
bool canBe(const Slot &slot, const KeyEntry &entry);

/// An entry of an optimizer's state dict that has been flattened, as in `state.fc.weight.exp_avg`.
struct FlatEntry {
  size_t position;
  /// The parts of the key: "state.", "fc.weight" and "exp_avg" in the example.
  StringRef head, name, field;
};

std::vector<FlatEntry> flatEntriesOf(const KeySpace &space);

/// How messages name a kind of per-parameter state, and how that state reacts to edits.
struct StateKind {
  StringRef name, possessive;
  /// Whether the state holds copies of the parameters' values. If so, even an edit that moves no
  /// elements applies to it.
  bool holdsCopies;
};

constexpr StateKind optimizersState{"this optimizer's state", "the optimizer's ", false},
    movingAverage{"this moving average", "the average's ", true};

/// The message that `what` cannot follow an edit of `key`, with advice on how to drop that state.
std::string cannotFollow(const StateKind &what, StringRef key, StringRef why);

} // namespace ckpt
