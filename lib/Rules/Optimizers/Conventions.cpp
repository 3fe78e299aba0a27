#include "Rules/Optimizers/Conventions.h"

#include "IR/Paths.h"

#include "llvm/ADT/MapVector.h"

namespace ckpt {
namespace {

class Explainer {
public:
  Explainer(const Slots &slots, const KeySpace &space, std::vector<size_t> candidates)
      : slots(slots), space(space), candidates(std::move(candidates)) {
    for (const Slot &slot : slots) {
      room.resize(slot.group + 1);
      ++room[slot.group];
    }
  }

  Explanations run() {
    // A parameter that is surely in one group is in no other, which can settle the next.
    constexpr unsigned rounds = 3;
    for (unsigned round = 0; round < rounds; ++round) {
      auto first = sweep(/*backwards=*/false), last = sweep(/*backwards=*/true);
      if (!first || !last)
        return {};
      for (auto [slot, low, high] : llvm::zip(slots, *first, *last))
        if (low == high && groupOf.try_emplace(low, slot.group).first->second != slot.group)
          return {};
      if (first == last)
        return {{*first}};
    }
    for (size_t position : candidates)
      ++kinds[kindOf(space.entries[position])].count;
    tryKindsFrom(0);
    found.leavesDoubt = found.fits.empty() || stepsLeft <= 0;
    return found;
  }

private:
  static constexpr size_t noGroup = SIZE_MAX, mostKinds = 64;

  /// Gives each slot the first candidate that it can be, after that of the slot before it.
  std::optional<NameFit> sweep(bool backwards) const {
    NameFit fit(slots.size());
    auto at = [&](size_t index, size_t size) { return backwards ? size - 1 - index : index; };
    for (size_t index = 0, next = 0, group = noGroup; index < slots.size(); ++index) {
      const Slot &slot = slots[at(index, slots.size())];
      if (std::exchange(group, slot.group) != slot.group)
        next = 0;
      size_t &position = fit[at(index, slots.size())];
      do {
        if (next == candidates.size())
          return std::nullopt;
        position = candidates[at(next++, candidates.size())];
      } while (groupOf.lookup_or(position, group) != group ||
               !canBe(slot, space.entries[position]));
    }
    return fit;
  }

  /// Tries each group, and none, for all the parameters of each kind.
  void tryKindsFrom(size_t index) {
    if (--stepsLeft <= 0 || kinds.size() > mostKinds)
      return;
    if (index == kinds.size())
      return tryGroups();
    auto &[count, chosen] = (kinds.begin() + index)->second;
    chosen = noGroup;
    tryKindsFrom(index + 1);
    for (size_t group = 0; group < room.size(); ++group) {
      if (room[group] < count)
        continue;
      room[chosen = group] -= count;
      tryKindsFrom(index + 1);
      room[group] += count;
    }
  }

  void tryGroups() {
    if (llvm::any_of(room, [](size_t left) { return left > 0; }))
      return;
    stepsLeft -= std::ssize(candidates);
    std::vector<NameFit> groups(room.size());
    for (size_t position : candidates)
      if (size_t group = kinds[kindOf(space.entries[position])].group; group != noGroup)
        groups[group].push_back(position);
    NameFit fit;
    for (const NameFit &members : groups)
      llvm::append_range(fit, members);
    if (llvm::equal(slots, fit,
                    [&](const Slot &slot, size_t at) { return canBe(slot, space.entries[at]); }))
      found.fits.push_back(std::move(fit));
  }

  struct Members {
    size_t count = 0, group = noGroup;
  };

  const Slots &slots;
  const KeySpace &space;
  std::vector<size_t> candidates;
  llvm::DenseMap<size_t, size_t> groupOf;
  /// How many slots of each group have no parameter yet.
  std::vector<size_t> room;
  llvm::MapVector<ParameterKind, Members> kinds;
  int64_t stepsLeft = 20'000'000;
  Explanations found;
};

bool precedes(const KeySpace &space, GroupOrder order, size_t a, size_t b) {
  return order == GroupOrder::InModelOrder ? a < b : space.entries[a].key < space.entries[b].key;
}

} // namespace

ParameterKind kindOf(const KeyEntry &entry) {
  return {splitKey(entry.key).second, tensorOf(entry.value)->shape.size()};
}

Explanations explain(const Slots &slots, const KeySpace &space, std::vector<size_t> candidates,
                     GroupOrder order) {
  llvm::sort(candidates, [&](size_t a, size_t b) { return precedes(space, order, a, b); });
  return Explainer(slots, space, std::move(candidates)).run();
}

bool isListed(const Slots &slots, const NameFit &fit, const KeySpace &space, GroupOrder order) {
  for (size_t at = 1; at < slots.size(); ++at)
    if (slots[at - 1].group == slots[at].group && !precedes(space, order, fit[at - 1], fit[at]))
      return false;
  return true;
}

std::optional<NameFit> statedFit(const Slots &slots, const KeySpace &space) {
  if (!slots.empty() && isa<Node>(slots[0].id)) {
    llvm::DenseMap<Value *, size_t> positions;
    for (auto [position, entry] : llvm::enumerate(space.entries))
      positions.try_emplace(entry.value, position);
    NameFit fit;
    for (const Slot &slot : slots)
      fit.push_back(positions.lookup_or(slot.id, SIZE_MAX));
    return llvm::is_contained(fit, SIZE_MAX) ? std::nullopt : std::optional(fit);
  }
  SpaceEdit unedited{&space};
  auto fits = bestFitsByName(slots, unedited);
  return fits.size() == 1 ? std::optional(fits[0].second) : std::nullopt;
}

} // namespace ckpt
