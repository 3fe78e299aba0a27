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
  /// Reads it from rules/libraries/names.rules.
  static Expected<Vocabulary> builtIn();

  Words wordsOf(StringRef key) const;
  /// The usual name of a layer's tensor, as "weight" for "gamma"; or "" if it is none.
  StringRef roleOf(StringRef leaf) const;
  /// Where a layer of these words stands in a fused one. Any other comes last.
  size_t placeInFusion(const Words &words) const;

private:
  std::vector<std::pair<std::string, std::string>> meanings, roles;
  std::vector<std::string> fusedOrder;
};

int likeness(const Words &a, const Words &b);

} // namespace ckpt::infer
