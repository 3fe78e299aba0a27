// Chooses the container of each save and the encoding of each tensor.
#pragma once

#include "IR/Report.h"
#include "Target/Release.h"

namespace ckpt {

/// Chooses the container and encodings that `target` itself writes, and reports what they cannot
/// hold.
Error encodeFor(Graph &graph, const Release &target, Report &report);

/// Remembers the encodings of a file as it was read, to give them to the tensors that passes add.
class NativeEncodings {
public:
  explicit NativeEncodings(Graph &graph);
  void applyToNewTensors(Graph &graph, Report &report) const;

private:
  uint32_t firstNewId;
  Tensor::Encoding tensor = Tensor::Encoding::V2;
  Variable::Encoding parameter = Variable::Encoding::Rebuild;
  Storage::Encoding storage = Storage::Encoding::Nested;
};

} // namespace ckpt
