// Drafts the statements that convert objects which were saved whole to a library's new classes.
#pragma once

#include "IR/Graph.h"

namespace ckpt::infer {

struct ClassDraft {
  /// Adds an `// unsure` comment to `lines`, and counts it in `guessed`.
  void doubt(const Twine &text);

  std::vector<std::string> lines;
  size_t settled = 0, guessed = 0;
};

/// Drafts by comparing the objects at the same paths in the two files.
ClassDraft draftFromInstances(Graph &old, Graph &now);
/// Drafts from the source of the interpreter's packages. A missing attribute gets the default that
/// `__init__` gives it.
Expected<ClassDraft> draftFromSource(Graph &old, StringRef interpreter);

} // namespace ckpt::infer
