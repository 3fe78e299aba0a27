// Works out which parameter an optimizer's state dict means by each of its numbers.
#pragma once

#include "Rules/Optimizers/StateByName.h"

namespace ckpt {

/// How a training script lists the parameters of each group.
enum class GroupOrder : uint8_t { InModelOrder, SortedByName };

/// Scripts put parameters into groups by their last name and their rank, as in "bias" and 1.
using ParameterKind = std::pair<StringRef, size_t>;
ParameterKind kindOf(const KeyEntry &entry);

/// The ways in which an optimizer can have been made from a model.
struct Explanations {
  /// For each way, the position of every slot's key.
  SmallVector<NameFit, 1> fits;
  /// The shapes allow other ways too, which follow no convention, as when a layer is frozen.
  bool leavesDoubt = false;
};

/// `candidates` are the positions of the entries that can be the optimizer's parameters.
Explanations explain(const Slots &slots, const KeySpace &space, std::vector<size_t> candidates,
                     GroupOrder order);

/// Whether each group lists its parameters in that way.
bool isListed(const Slots &slots, const NameFit &fit, const KeySpace &space, GroupOrder order);

/// The fit that needs no guess, if the optimizer holds its parameters or keeps their names.
std::optional<NameFit> statedFit(const Slots &slots, const KeySpace &space);

} // namespace ckpt
