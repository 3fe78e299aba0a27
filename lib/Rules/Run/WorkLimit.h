// Bounds the time and the memory that all the rules of one run may take.
#pragma once

#include "IR/Graph.h"

#include "llvm/ADT/DenseSet.h"

namespace ckpt {

/// Both grow with the file. But a file's weights buy no memory, since rules do not load them.
class WorkLimit {
public:
  explicit WorkLimit(const Graph &graph);

  /// A step is about the time that it takes to look up a variable.
  Error spendSteps(uint64_t count) {
    steps.spent += count;
    return steps.spent <= steps.allowed ? Error::success() : exceeded("take", "steps", steps);
  }
  /// A value is about the memory of one element of a list, which stays until the run ends.
  Error keepValues(uint64_t count) {
    values.spent += count;
    return values.spent <= values.allowed ? spendSteps(count) : exceeded("make", "values", values);
  }
  /// The same for the result of an expression, with the elements or the text in it, if it is new.
  Error keep(Value *result);

  /// Makes room for listing the elements of a tensor of the file, once.
  void allowListing(const Tensor &tensor);

  /// In values: what a tensor with its storage takes, and a message.
  static constexpr uint64_t tensorCost = 16, messageCost = 24;
  /// In steps: reading one key, or matching it.
  static constexpr uint64_t keyCost = 16;

private:
  struct Account {
    uint64_t allowed = 0, spent = 0;
  };

  static Error exceeded(const char *verb, const char *units, const Account &account);

  Account steps, values;
  const Graph &graph;
  uint32_t newest = 0;
  size_t storagesRead;
  llvm::DenseSet<Storage *> unlisted;
};

/// The number of elements or entries in a value, or of words in its text.
uint64_t sizeOf(Value *value);

} // namespace ckpt
