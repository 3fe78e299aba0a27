// Rebuilds a graph's tensors in the engine from the raw bytes of their files. ATen repeats each
// slice, permutation, cast and sum, so the result is independent of the writer's evaluator.
#pragma once

#include "Aten/Engine.h"
#include "Data/Concat.h"
#include "Data/Deferred.h"
#include "Data/Product.h"
#include "Data/Reduction.h"
#include "IR/Graph.h"

namespace ckpt {

class Loader {
public:
  Loader(Engine &engine, Graph &graph) : engine(engine), graph(graph) {}

  /// The bytes of `count` elements from `first` on, in row-major order, without any conjugate or
  /// negative bit applied.
  Array bytes(const Tensor &tensor, uint64_t first, uint64_t count);
  /// The same range of a real tensor, converted to wideType(). For a quantized tensor, these are
  /// the stored integers.
  Array numbers(const Tensor &tensor, uint64_t first, uint64_t count);
  /// Like `numbers`, but with the values from before any cast rounded them.
  Array unrounded(const Tensor &tensor, uint64_t first, uint64_t count);

  /// Returns and clears the message about a damaged record read since the last call. It is empty if
  /// there was none.
  std::string takeDamage() { return std::exchange(damage, ""); }

  Engine &engine;
  Graph &graph;

private:
  /// The unit in which data is read. Without `type`, a row is `size` raw bytes. With `type`, a row
  /// is one number, converted to wideType(), and casts are skipped.
  struct RowType {
    uint64_t size;
    const DType *type = nullptr;
  };
  struct View {
    const Data &input;
    RowType rowType;
    int64_t offset;
    Shape shape, strides;
  };

  Array rows(const Data &data, RowType rowType, uint64_t first, uint64_t count);
  Array columns(const ConcatData &data, RowType rowType, uint64_t first, uint64_t count);
  Array range(const View &view, uint64_t first, uint64_t count);
  Array box(View view);
  Array raw(const Data &data, uint64_t offset, uint64_t size);
  Array source(const SourceData &data, uint64_t offset, uint64_t size);
  Array gather(const SourceData &data, const View &view);
  /// Elements of any data, in its own type.
  Array typed(const Data &data, uint64_t first, uint64_t count);
  Array computed(const Operation &data, uint64_t first, uint64_t count);
  Array replay(const Operation &data, uint64_t first, uint64_t count);
  Array product(const ProductData &data, uint64_t first, uint64_t count);
  Array reduction(const ReductionData &data, uint64_t first, uint64_t count);
  /// Drops the cached results if they belong to other data than that of `tensor`.
  void turnTo(const Tensor &tensor);
  /// Null if it is damaged.
  const Data *expanded(const DeferredData &data);
  /// The bytes of `data`, checked and inflated. Returns nothing if damage has left no bytes to
  /// read.
  std::optional<StringRef> contentOf(const SourceData &data);

  struct Result {
    uint64_t first = 0, count = 0;
    Array elements;
  };
  /// The most recent result of each operation under the current storage, `resultsFor`.
  llvm::DenseMap<const Data *, Result> results;
  llvm::DenseMap<const Data *, std::shared_ptr<const Data>> expansions;
  const Data *resultsFor = nullptr;
  std::string damage;
  StringRef gatheredFrom;
  llvm::DenseSet<const SourceData *> damaged;
  /// The record that was inflated last.
  const SourceData *inflatedSource = nullptr;
  std::unique_ptr<MappedFile> inflated;
};

/// Whether a cast or arithmetic lies anywhere between the tensor and its file.
bool isRounded(const Tensor &tensor);

/// How far two correct ways of computing the tensor can differ before the final rounding, as a
/// fraction of its largest element. Zero if it involves no floating-point arithmetic.
double slackOf(const Tensor &tensor);

/// The distance from 1 to the next number of a float type.
double epsilonOf(const DType &type);

/// Views `bytes` as elements of `type`. It copies them first, since such a view needs contiguous,
/// aligned bytes.
Array reinterpret(const Array &bytes, const DType &type);

} // namespace ckpt
