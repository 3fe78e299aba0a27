// An operation that stands for an expression which is not known until its input has been read.
#pragma once

#include "Data/Operation.h"

namespace ckpt {

/// The input is not read until an element is needed. So a checkpoint that consists of a million
/// small saves can be opened by reading only its index.
class DeferredData : public Operation {
public:
  static bool classof(const Data *data) {
    return isa<Operation>(data) && cast<Operation>(data)->isDeferred;
  }

  /// Reads enough of the source to give an expression of the same type and shape.
  virtual Expected<std::shared_ptr<const Data>> expand() const = 0;

  ArrayRef<const Data *> inputs() const final { return input; }
  Error compute(TileEvaluator &evaluator, uint64_t offset, MutableArrayRef<char> tile) const final;
  void trace(ByteRange, Need need) const final { need(*input, {0, input->size}); }
  bool leavesOut() const final { return true; }

  const SourceData &source() const { return *cast<SourceData>(input); }

protected:
  DeferredData(const SourceData *source, const DType &dtype, ArrayRef<int64_t> shape)
      : Operation(dtype, shape, {source}), input(source) {
    isDeferred = true;
  }

private:
  const Data *input;
};

} // namespace ckpt
