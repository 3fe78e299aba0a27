// Pairs the values of two graphs, key by key, and notes where their structure differs.
#pragma once

#include "IR/Paths.h"

#include <deque>

namespace ckpt {

struct Pair {
  static constexpr uint32_t none = UINT32_MAX;

  /// One is null for an entry that only the other file has.
  Value *a, *b;
  Path path;
  uint32_t parent = none;
  /// The nearest module, optimizer or scheduler around it.
  uint32_t owner = none;
};

struct Mismatch {
  StringRef kind; ///< As for a Difference.
  Pair at;
  std::string message;
};

struct Alignment {
  Alignment(Graph &a, Graph &b);

  /// The nodes that correspond, parents first and otherwise in the first file's order.
  std::deque<Pair> pairs;
  /// Indices into `pairs`, by kind. `tensors` lists dense tensors of equal shape, and `others` the
  /// remaining torch objects.
  std::vector<uint32_t> tensors, modules, optimizers, schedulers, others;
  /// Differences in structure only. Elements, sharing and devices are not compared here.
  std::vector<Mismatch> mismatches;
};

} // namespace ckpt
