// What a comparison of two files checked, what it found, and what it left unchecked.
#pragma once

#include "Aten/Distance.h"
#include "IR/Report.h"

#include "llvm/ADT/MapVector.h"

namespace ckpt {

struct Difference {
  /// As JSON names it: "only-in-a", "shape", "elements", "layer" and so on.
  StringRef kind;
  std::string path, message;
  std::optional<Distance> distance;
};

struct Judgement {
  struct Level {
    uint64_t total = 0, checked = 0;
    Distance distance;
  };

  /// Counts one more place that was not checked for this reason.
  void skip(const Twine &reason, std::optional<std::string> path) {
    Finding &finding = unchecked.note(reason);
    finding.path = finding.path ? finding.path : std::move(path);
  }

  /// The options of ckpt-opt that were not given, and that explain the second file best.
  std::vector<std::string> inferred;
  /// The changes that the options make, which are expected and so no differences.
  Report edits;
  Level tensors, recomputed, layers, optimizers, schedulers, outputs;
  uint64_t bytes = 0, castTensors = 0, computedTensors = 0;
  std::vector<Difference> differences;
  Report unchecked;
};

/// The path of `difference`, or a word that stands for the root if the path is empty.
std::string placeOf(const Difference &difference);
/// The message, with the errors if there are any.
std::string describe(const Difference &difference);

/// One line for each level that had something to check.
std::vector<std::string> summarize(const Judgement &judgement);

} // namespace ckpt
