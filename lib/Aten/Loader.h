// Rebuilds a graph's tensors in the engine, from the raw bytes of their files. ATen replays each
// slice, permutation and cast, so nothing here goes through the writer's evaluation of them.
#pragma once

#include "Aten/Engine.h"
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
  Array range(const View &view, uint64_t first, uint64_t count);
  Array box(View view);
  Array raw(const Data &data, uint64_t offset, uint64_t size);
  Array source(const SourceData &data, uint64_t offset, uint64_t size);
  Array gather(const SourceData &data, const View &view);
  /// Checked and inflated. Nothing if damage has left no bytes to show.
  std::optional<StringRef> contentOf(const SourceData &data);

  std::string damage;
  StringRef gatheredFrom;
  llvm::DenseSet<const SourceData *> damaged;
  /// The record that was inflated last.
  const SourceData *inflatedSource = nullptr;
  std::unique_ptr<MappedFile> inflated;
};

/// Whether a cast lies anywhere between the tensor and its file.
bool isCast(const Tensor &tensor);

} // namespace ckpt
