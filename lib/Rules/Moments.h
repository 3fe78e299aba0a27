// Makes an optimizer's state follow the edits of its parameters.
#pragma once

#include "Rules/KeySpace.h"

namespace ckpt {

/// The changes that one statement makes in one state dict or module.
struct SpaceEdit {
  /// The positions of the entries that stay as they are.
  std::vector<size_t> untouched() const;

  const KeySpace *space;
  std::vector<KeyChange> changes;
  /// The keys once the changes are applied.
  std::vector<std::string> order;
};

/// An optimizer saved whole knows its parameters. In a state dict they are only positions, which
/// are aligned with the keys by shape; where that leaves doubt, the edit is refused. `edits` covers
/// every space of the graph, with or without changes.
Error followInOptimizers(Voice &voice, ArrayRef<SpaceEdit> edits);

} // namespace ckpt
