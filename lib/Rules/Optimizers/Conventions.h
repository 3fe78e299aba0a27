// Works out which parameter an optimizer's state dict means by each of its numbers.
#pragma once

#include "Rules/Optimizers/StateByName.h"

namespace ckpt {

/// How a training script lists the parameters of each group.
enum class GroupOrder : uint8_t { InModelOrder, SortedByName };

/// The last segment of a parameter's key and its number of dimensions, such as ("bias", 1).
/// Training scripts usually assign parameters to groups by these two.
using ParameterKind = std::pair<StringRef, size_t>;
ParameterKind kindOf(const KeyEntry &entry);

/// The possible assignments of an optimizer's slots to a model's keys.
struct Explanations {
  /// Each fit is one assignment.
  SmallVector<NameFit, 1> fits;
  /// Whether the shapes may also allow assignments that follow no convention, as when a layer is
  /// frozen.
  bool leavesDoubt = false;
};

/// `candidates` are the positions of the entries that can be the optimizer's parameters.
Explanations explain(const Slots &slots, const KeySpace &space, std::vector<size_t> candidates,
                     GroupOrder order);

/// Whether, under `fit`, each group lists its parameters in `order`.
bool isListed(const Slots &slots, const NameFit &fit, const KeySpace &space, GroupOrder order);

/// The fit that needs no guess, because the optimizer holds the parameters themselves or records
/// their names. Otherwise nullopt.
std::optional<NameFit> statedFit(const Slots &slots, const KeySpace &space);

} // namespace ckpt
