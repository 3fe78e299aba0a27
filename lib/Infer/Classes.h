// Drafts the statements that take objects which were saved whole to a library's new classes.
#pragma once

#include "IR/Graph.h"

namespace ckpt::infer {

struct ClassDraft {
  /// Adds a comment that admits a guess, and counts it.
  void doubt(const Twine &text);

  std::vector<std::string> lines;
  size_t settled = 0, guessed = 0;
};

/// From the objects that stand in the same places of two files.
ClassDraft draftFromInstances(Graph &old, Graph &now);
/// From the source of the packages that the interpreter has, with the defaults of `__init__`.
Expected<ClassDraft> draftFromSource(Graph &old, StringRef interpreter);

} // namespace ckpt::infer
