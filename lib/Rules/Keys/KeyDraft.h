// The keys of a state dict or model as they will be once the changes that wait are applied.
#pragma once

#include "Rules/Keys/KeyIndex.h"
#include "Rules/Keys/KeySpace.h"
#include "Rules/Language/KeyPattern.h"

namespace ckpt {

/// New entries go last and old ones stay where they are, so positions hold while changes wait.
class KeyDraft {
public:
  explicit KeyDraft(KeySpace space);

  /// The positions of all the keys, in their order.
  std::vector<size_t> all() const;
  /// The same for a few keys, among which are all those under `path` that match a pattern. Each
  /// pattern has its own captures.
  std::vector<size_t> select(StringRef path, ArrayRef<KeyPattern> patterns,
                             ArrayRef<Captures> bound);
  /// The value in the graph from which an entry descends.
  Value *originOf(size_t position) const { return space.entries[origins[position]].value; }

  /// Returns false, and is then of no further use, if two entries end with one key.
  bool record(ArrayRef<KeyChange> changes);

  KeySpace space;

private:
  std::vector<size_t> inOrder(std::vector<size_t> positions) const;

  std::vector<size_t> origins;
  std::vector<bool> isGone;
  KeyIndex index;
  size_t indexed = 0;
};

} // namespace ckpt
