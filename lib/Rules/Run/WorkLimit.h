// Bounds the time and the memory that all the rules of one run may take.
#pragma once

#include "IR/Graph.h"

#include "llvm/ADT/DenseSet.h"

namespace ckpt {

/// Both limits grow with the size of the file. Weights do not raise the memory limit, since rules
/// do not load them.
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
  /// Charges for the result of an expression, including its elements or text. A result that is not
  /// new costs only steps.
  Error keep(Value *result);

  /// Raises the limits so that the elements of an input tensor can be listed. This works once for
  /// each storage.
  void allowListing(const Tensor &tensor);

  /// The cost in values of a tensor with its storage, and of a message.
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

/// The number of elements or entries in a value. For a string, its length in 8-byte words.
uint64_t sizeOf(Value *value);

} // namespace ckpt
