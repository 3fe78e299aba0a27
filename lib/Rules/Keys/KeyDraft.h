// The keys of a state dict or model as they will be once the queued changes are applied.
#pragma once

#include "Rules/Keys/KeyIndex.h"
#include "Rules/Keys/KeySpace.h"
#include "Rules/Language/KeyPattern.h"

namespace ckpt {

/// New entries are appended and old ones never move, so positions stay valid while changes are
/// queued.
class KeyDraft {
public:
  explicit KeyDraft(KeySpace space);

  /// The positions of all the keys, in their order.
  std::vector<size_t> all() const;
  /// Like all(), but narrowed to candidates that include every key under `path` which matches one
  /// of `patterns`. `bound[i]` holds the captures of `patterns[i]`.
  std::vector<size_t> select(StringRef path, ArrayRef<KeyPattern> patterns,
                             ArrayRef<Captures> bound);
  /// The value in the graph from which an entry descends.
  Value *originOf(size_t position) const { return space.entries[origins[position]].value; }

  /// Applies `changes` to the draft. Returns false if two entries end up with the same key, and the
  /// draft is then unusable.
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
