// Tells how alike two keys are, by the words that libraries use for the same things.
#pragma once

#include "Support/LLVM.h"

#include <set>
#include <string>
#include <vector>

namespace ckpt::infer {

using Words = std::set<std::string>;

class Vocabulary {
public:
  /// Reads the vocabulary from rules/libraries/names.rules.
  static Expected<Vocabulary> builtIn();

  Words wordsOf(StringRef key) const;
  /// The usual name for the last segment of a key, such as "weight" for "gamma". Returns "" for an
  /// unknown name.
  StringRef roleOf(StringRef leaf) const;
  /// The sort position, within a fused layer, of a part whose name has these words: query comes
  /// before key, and key before value. Unknown parts come last.
  size_t placeInFusion(const Words &words) const;

private:
  std::vector<std::pair<std::string, std::string>> meanings, roles;
  std::vector<std::string> fusedOrder;
};

int likeness(const Words &a, const Words &b);

} // namespace ckpt::infer
