// Rebuilds a graph's tensors in the engine, from the raw bytes of their files. ATen replays each
// slice, permutation, cast and sum, so nothing here goes through the writer's evaluation of them.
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
  /// The same elements of a real tensor, widened. Of a quantized one, it gives the integers.
  Array numbers(const Tensor &tensor, uint64_t first, uint64_t count);
  /// As they were before any cast rounded them.
  Array unrounded(const Tensor &tensor, uint64_t first, uint64_t count);

  /// Why a record that was read since the last call is damaged, or nothing.
  std::string takeDamage() { return std::exchange(damage, ""); }

  Engine &engine;
  Graph &graph;

private:
  /// How data is taken apart: into rows of `size` bytes; or, given a type, into rows of one widened
  /// number, for which casts are skipped.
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
  /// Forgets the results that belong to another tensor.
  void turnTo(const Tensor &tensor);
  /// Null if it is damaged.
  const Data *expanded(const DeferredData &data);
  /// Checked and inflated. Nothing if damage has left no bytes to show.
  std::optional<StringRef> contentOf(const SourceData &data);

  struct Result {
    uint64_t first = 0, count = 0;
    Array elements;
  };
  /// What was computed last of each operation under one storage.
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

/// How far two right ways of computing a tensor can differ before it is rounded, as a share of its
/// largest element. Zero if there is no arithmetic on floats.
double slackOf(const Tensor &tensor);

/// The distance from 1 to the next number of a float type.
double epsilonOf(const DType &type);

/// A new tensor, since viewing bytes as a wider type needs them dense and aligned.
Array reinterpret(const Array &bytes, const DType &type);

} // namespace ckpt
