// Prints tensor data as the expression that it is.
#pragma once

#include "Data/Operation.h"
#include "IR/Graph.h"
#include "Text/InputFiles.h"

namespace ckpt {

class DataPrinter {
public:
  /// A source that lies in none of `inputs` is printed in full.
  DataPrinter(raw_ostream &out, Graph &graph, const InputFiles &inputs);

  /// A few elements are listed, as numbers of `dtype`.
  Error print(const Data &data, const DType &dtype);

private:
  /// Whether the operation's result is printed instead of the operation. A self-contained text must
  /// not hold the elements that an edit has removed.
  bool isComputed(const Operation &operation) const {
    return inputs.empty() && operation.leavesOut();
  }

  /// Prints the elements as a list of numbers. Returns false, having printed nothing, if there are
  /// too many or if a number would not read back exactly.
  Expected<bool> list(const Data &data, const DType &dtype);
  Error operand(const Data &data, const DType &dtype);
  Error operation(const Operation &operation);
  void reference(const SourceData &source, uint64_t offset);
  Error base64(const Data &data);

  raw_ostream &out;
  Graph &graph;
  const InputFiles &inputs;
  /// The data that is used more than once, and its label, or 0 until it has been printed.
  llvm::DenseMap<const Data *, uint32_t> shared;
  uint32_t labelCount = 0;
};

} // namespace ckpt
