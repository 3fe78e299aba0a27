#include "Formats/Distributed/Assembly.h"

#include "Data/Concat.h"
#include "Data/Evaluate.h"
#include "Data/TileEvaluator.h"
#include "Data/View.h"
#include "Support/Text.h"

#include <numeric>

namespace ckpt {
namespace {

std::string position(ArrayRef<int64_t> numbers) {
  return formatted("[{0:$[, ]}]", llvm::make_range(numbers.begin(), numbers.end()));
}

/// The CRC that the container gives for just these bytes, if it gives one.
Expected<std::optional<uint32_t>> statedCrc(const Data &data) {
  const Data *origin = originOf(data).first;
  if (origin->size != data.size)
    return std::nullopt;
  if (const auto *deferred = dyn_cast<DeferredData>(origin))
    return statedCrc(*TRY(deferred->expand()));
  return isa<SourceData>(origin) ? cast<SourceData>(origin)->crc : std::nullopt;
}

/// Cuts the tensor at every edge of a block along the first axis, then each slab along the next,
/// and so on. A cell of that grid lies wholly inside or outside each block.
class Assembler {
public:
  Assembler(Graph &graph, ArrayRef<int64_t> shape)
      : graph(graph), shape(shape), start(shape.size()), extents(shape) {}

  Expected<const Operation *> join(size_t axis, SmallVector<const TensorBlock *> blocks) {
    if (blocks.empty())
      return llvm::make_error<Hole>("no file holds its elements from " + position(start) + " on");
    if (axis == shape.size())
      return cell(blocks);
    auto endOf = [&](const TensorBlock *block) {
      return block->offsets[axis] + block->elements->shape[axis];
    };
    std::ranges::stable_sort(blocks, {},
                             [&](const TensorBlock *block) { return block->offsets[axis]; });
    SmallVector<const TensorBlock *> open;
    SmallVector<const Data *> slabs;
    ArrayRef<const TensorBlock *> waiting = blocks;
    for (int64_t &at = start[axis]; at < shape[axis]; at += extents[axis]) {
      llvm::erase_if(open, [&](const TensorBlock *block) { return endOf(block) == at; });
      while (!waiting.empty() && waiting[0]->offsets[axis] == at)
        open.push_back(waiting.consume_front());
      int64_t end = waiting.empty() ? shape[axis] : waiting[0]->offsets[axis];
      for (const TensorBlock *block : open)
        end = std::min(end, endOf(block));
      TRY(graph.budget.spend(1 + open.size(), "the pieces that its chunks cut each other into"));
      extents[axis] = end - at;
      slabs.push_back(TRY(join(axis + 1, open)));
    }
    start[axis] = 0;
    extents[axis] = shape[axis];
    if (slabs.size() == 1)
      return cast<Operation>(slabs[0]);
    return graph.make<ConcatData>(graph.keep<const Data *>(slabs), graph.keep<int64_t>(extents),
                                  llvm::product_of(ArrayRef(extents).take_front(axis)));
  }

private:
  Expected<const Operation *> cell(ArrayRef<const TensorBlock *> blocks) {
    auto partOf = [&](const TensorBlock &block) {
      SmallVector<int64_t> offsets;
      for (auto [inWhole, ofBlock] : llvm::zip(start, block.offsets))
        offsets.push_back(inWhole - ofBlock);
      return boxOf(graph, *block.elements, offsets, extents);
    };
    const Operation *first = partOf(*blocks[0]);
    for (const TensorBlock *other : blocks.drop_front())
      if (!TRY(holdSameElements(graph, *first, *partOf(*other))))
        return fail("{0} and {1} both hold its elements from {2} on, and they differ",
                    quote(blocks[0]->file), quote(other->file), position(start));
    return first;
  }

  Graph &graph;
  ArrayRef<int64_t> shape;
  /// Of the slab that is being joined.
  SmallVector<int64_t> start, extents;
};

bool liesWithin(const TensorBlock &block, ArrayRef<int64_t> shape) {
  return block.offsets.size() == shape.size() && block.elements->shape.size() == shape.size() &&
         llvm::all_of(llvm::zip(block.offsets, block.elements->shape, shape), [](auto numbers) {
           auto [offset, extent, whole] = numbers;
           return offset >= 0 && extent > 0 && offset <= whole && extent <= whole - offset;
         });
}

} // namespace

Expected<Tensor *> assembleTensor(Graph &graph, const DType &dtype, ArrayRef<int64_t> shape,
                                  ArrayRef<TensorBlock> blocks) {
  uint64_t count = Recipe{.shape = shape}.elementCount();
  if (shape.size() > limits::tensorRank || count > INT64_MAX / dtype.size ||
      llvm::any_of(shape, [](int64_t extent) { return extent < 0; }))
    return fail("no tensor has the size {0}", position(shape));
  SmallVector<const TensorBlock *> filled;
  for (const TensorBlock &block : blocks) {
    if (block.elements->size == 0)
      continue;
    if (block.elements->dtype != &dtype || !liesWithin(block, shape))
      return fail("tensor<{0}> has no place at {1} for the tensor<{2}> in {3}",
                  typeName(shape, dtype), position(block.offsets),
                  typeName(block.elements->shape, *block.elements->dtype), quote(block.file));
    filled.push_back(&block);
  }
  if (count == 0)
    return graph.tensor(graph.storage(dtype, "", "cpu"), dtype, shape);
  return tensorOver(graph, *TRY(Assembler(graph, shape).join(0, std::move(filled))));
}

Expected<Tensor *> blamingFile(StringRef missing, Expected<Tensor *> assembled) {
  if (assembled || missing.empty())
    return assembled;
  return llvm::handleErrors(assembled.takeError(), [&](const Hole &hole) {
    return fail("{0}; {1} is missing", hole.getMessage(), quote(missing));
  });
}

const Operation *boxOf(Graph &graph, const Operation &whole, ArrayRef<int64_t> offsets,
                       ArrayRef<int64_t> extents) {
  if (whole.shape == extents)
    return &whole;
  SmallVector<int64_t> strides = contiguousStrides(whole.shape);
  return graph.make<ViewData>(
      &whole, *whole.dtype,
      std::inner_product(offsets.begin(), offsets.end(), strides.begin(), int64_t{0}),
      graph.keep(extents), graph.keep<int64_t>(strides));
}

Tensor *tensorOver(Graph &graph, const Operation &elements) {
  const DType &dtype = *elements.dtype;
  return graph.tensor(graph.storage(dtype, elements.size / dtype.size, "cpu", &elements), dtype,
                      elements.shape);
}

Expected<bool> holdSameElements(Graph &graph, const Operation &a, const Operation &b) {
  constexpr uint64_t quickToCompare = 64 << 10;
  if (a.size > quickToCompare)
    if (std::optional<uint32_t> crc = TRY(statedCrc(a)); crc && crc == TRY(statedCrc(b)))
      return true;
  TRY(graph.budget.spend(a.size / 256, "the bytes in which its chunks overlap"));
  return haveSameBytes(a, b, graph.reads);
}

} // namespace ckpt
