#include "Data/View.h"

#include "Data/TileEvaluator.h"
#include "Data/Transpose.h"
#include "Support/Errors.h"
#include "Support/Limits.h"

#include "llvm/Support/MathExtras.h"

#include <cstring>

namespace ckpt {
namespace {

/// A block is fetched at once if it spans no more of the input than this.
constexpr int64_t fetchBytes = 2 << 20;
constexpr int64_t pageBytes = 4 << 10;
/// So many copies of one element are worth a call of their own.
constexpr int64_t longRun = 8;

using Axes = SmallVector<Axis, 6>;

int64_t reachOf(const Axis &axis) { return (axis.extent - 1) * axis.input; }

/// The view's axes, without those of one element, and with neighbours joined where they can be.
Axes axesOf(const ViewData &view) {
  Axes axes;
  int64_t size = view.dtype->size, output = size;
  if (view.strides.empty())
    return {{static_cast<int64_t>(view.size) / size, size, size}};
  for (auto [extent, stride] : llvm::reverse(llvm::zip(view.shape, view.strides))) {
    if (extent == 1)
      continue;
    if (!axes.empty() && stride * size - axes.back().input == reachOf(axes.back()))
      axes.back().extent *= extent;
    else
      axes.push_back({extent, stride * size, output});
    output *= extent;
  }
  std::reverse(axes.begin(), axes.end());
  return axes;
}

/// A box of a view's elements. `input` and `output` are the bytes at which it starts.
struct Block {
  Axes axes;
  int64_t input, output;
};

/// Covers a range of a view's elements with blocks.
class Blocks {
public:
  /// `fits` says whether a block may stay whole, given the bytes that it spans and that it reads.
  using Fits = function_ref<bool(int64_t span, int64_t read)>;
  using Visit = function_ref<Error(const Block &block, ByteRange span)>;

  static Error cover(const ViewData &view, ByteRange range, Fits fits, Visit visit) {
    Blocks blocks{view.dtype->size, fits, visit};
    return blocks.cut(axesOf(view), view.offset * blocks.elementSize, 0,
                      static_cast<int64_t>(range.begin), static_cast<int64_t>(range.end));
  }

  int64_t elementSize;
  Fits fits;
  Visit visit;

private:
  /// The range is the end of one slice of the first axis, whole slices, and the start of one.
  Error cut(ArrayRef<Axis> axes, int64_t input, int64_t output, int64_t first, int64_t last) const {
    Axis outer = axes.front();
    while (first < last) {
      int64_t index = first / outer.output, start = index * outer.output;
      int64_t whole = first == start ? (last - first) / outer.output : 0;
      int64_t end = whole ? first + whole * outer.output : std::min(last, start + outer.output);
      Block slices{Axes(axes), input + index * outer.input, output + start};
      slices.axes.front().extent = whole;
      TRY(whole ? halve(slices)
                : cut(axes.drop_front(), slices.input, slices.output, first - start, end - start));
      first = end;
    }
    return Error::success();
  }

  /// Halves a block along its widest axis until it fits.
  Error halve(Block block) const {
    int64_t span = elementSize, read = elementSize;
    for (const Axis &axis : block.axes) {
      span += reachOf(axis);
      read *= axis.input ? axis.extent : 1;
    }
    if (fits(span, read))
      return visit(block,
                   {static_cast<uint64_t>(block.input), static_cast<uint64_t>(block.input + span)});
    Axis &widest = *std::ranges::max_element(block.axes, {}, reachOf);
    int64_t half = widest.extent / 2, rest = widest.extent - half;
    widest.extent = half;
    TRY(halve(block));
    widest.extent = rest;
    block.input += half * widest.input;
    block.output += half * widest.output;
    return halve(block);
  }
};

void copyBlock(unsigned elementSize, ArrayRef<Axis> axes, const char *input, char *output) {
  Axis outer = axes.front(), inner = axes.back();
  bool contiguous = std::cmp_equal(inner.input, elementSize);
  bool repeats = inner.input == 0 && elementSize <= sizeof(uint64_t) && inner.extent >= longRun;
  if (axes.size() > (contiguous || repeats ? 1 : 2)) {
    for (int64_t index = 0; index < outer.extent; ++index)
      copyBlock(elementSize, axes.drop_front(), input + index * outer.input,
                output + index * outer.output);
  } else if (contiguous) {
    std::memcpy(output, input, inner.extent * elementSize);
  } else if (repeats) {
    repeatElement(elementSize, input, inner.extent, output);
  } else {
    copyMatrix(elementSize, axes.size() == 2 ? outer : Axis{1, 0, 0}, inner, input, output);
  }
}

/// Copies the blocks of a tile. Those of a view that permutes wait, a bounded number at a time.
class TileCopy {
public:
  TileCopy(TileEvaluator &evaluator, const ViewData &view, uint64_t offset, char *tile)
      : evaluator(evaluator), view(view), offset(offset), tile(tile) {}

  Error add(const Block &block, ByteRange span) {
    constexpr size_t mostBlocks = 1024;
    if (view.readsInOrder)
      return copy(evaluator, &TileEvaluator::borrow, block, span);
    blocks.emplace_back(block, span);
    return blocks.size() < mostBlocks ? Error::success() : flush();
  }

  Error flush() {
    uint64_t spanned = 0, copied = 0;
    for (const auto &[block, span] : blocks) {
      spanned += span.size();
      copied += bytesIn(block);
    }
    // Mapping is the faster where it skips most of the input.
    Borrow borrow = spanned / 16 <= copied ? &TileEvaluator::borrowCached : &TileEvaluator::borrow;
    auto copyOne = [&](TileEvaluator &own, uint64_t index) {
      return copy(own, borrow, blocks[index].first, blocks[index].second);
    };
    // Where a tile passes over a far larger input, the thread that writes has little to do.
    if (spanned / 2 >= copied && copied > 2 * fetchBytes)
      TRY(evaluator.share(blocks.size(), copyOne));
    else
      for (size_t index = 0; index < blocks.size(); ++index)
        TRY(copyOne(evaluator, index));
    blocks.clear();
    return Error::success();
  }

private:
  using Borrow = decltype(&TileEvaluator::borrow);

  Error copy(TileEvaluator &own, Borrow borrow, const Block &block, ByteRange span) const {
    return (own.*borrow)(*view.input, span, [&](StringRef bytes) {
      copyBlock(view.dtype->size, block.axes, bytes.data(), tile + (block.output - offset));
    });
  }

  uint64_t bytesIn(const Block &block) const {
    uint64_t bytes = view.dtype->size;
    for (const Axis &axis : block.axes)
      bytes *= axis.extent;
    return bytes;
  }

  TileEvaluator &evaluator;
  const ViewData &view;
  uint64_t offset;
  char *tile;
  std::vector<std::pair<Block, ByteRange>> blocks;
};

Operator::Made build(const Recipe &recipe) {
  const Attribute *start = recipe.find("offset"), *given = recipe.find("strides");
  if (recipe.inputs.size() != 1 || (start && start->isList) ||
      (given && given->values.size() != recipe.shape.size()))
    return fail("view takes one input, and may take one offset and a stride for each dimension");
  int64_t offset = start ? start->values[0] : 0;
  ArrayRef<int64_t> strides = given ? given->values : ArrayRef<int64_t>();
  uint64_t last = llvm::SaturatingAdd<uint64_t>(offset, given ? 0 : recipe.elementCount() - 1);
  for (auto [extent, stride] : llvm::zip(recipe.shape, strides))
    last = llvm::SaturatingMultiplyAdd<uint64_t>(extent - 1, stride, last);
  if (uint64_t available = recipe.inputs[0]->size / recipe.dtype->size;
      recipe.elementCount() > 0 && last >= available)
    return fail("this view reaches outside its input: it reads element {0} of {1}", last,
                available);
  return std::make_unique<ViewData>(recipe.inputs[0], *recipe.dtype, offset, recipe.shape, strides);
}

constexpr StringRef attributeNames[] = {"offset", "strides"};

} // namespace

constexpr Operator ViewData::definition{"view", ckpt::build, attributeNames};

ViewData::ViewData(const Data *input, const DType &dtype, int64_t offset, ArrayRef<int64_t> shape,
                   ArrayRef<int64_t> strides)
    : OperationOf(dtype, shape, input), input(input), offset(size ? offset : 0) {
  uint64_t sideBySide = 1;
  int64_t inner = 0;
  for (size_t axis = size ? strides.size() : 0; axis-- > 0; sideBySide *= shape[axis]) {
    if (shape[axis] == 1)
      continue;
    if (std::cmp_not_equal(strides[axis], sideBySide))
      this->strides = strides;
    if (strides[axis] > 0 && input->size > limits::chunkBytes)
      readsInOrder &= strides[axis] >= std::exchange(inner, strides[axis]);
  }
}

SmallVector<Attribute, 2> ViewData::attributes() const {
  SmallVector<Attribute, 2> all;
  if (offset)
    all.push_back({"offset", offset});
  if (!strides.empty())
    all.push_back({"strides", strides, /*isList=*/true});
  return all;
}

Error ViewData::compute(TileEvaluator &evaluator, uint64_t offset,
                        MutableArrayRef<char> tile) const {
  TileCopy copy(evaluator, *this, offset, tile.data());
  TRY(Blocks::cover(
      *this, {offset, offset + tile.size()},
      [](int64_t span, int64_t) { return span <= fetchBytes; },
      [&](const Block &block, ByteRange span) { return copy.add(block, span); }));
  return copy.flush();
}

void ViewData::trace(ByteRange range, Need need) const {
  llvm::cantFail(Blocks::cover(
      *this, range, [](int64_t span, int64_t read) { return span - read < pageBytes; },
      [&](const Block &, ByteRange span) { return need(*input, span), Error::success(); }));
}

std::optional<uint64_t> ViewData::runStart() const {
  return strides.empty() ? std::optional<uint64_t>(offset * dtype->size) : std::nullopt;
}

bool ViewData::leavesOut() const {
  if (size == 0)
    return input->size > 0;
  Axes axes = axesOf(*this);
  std::ranges::sort(axes, {}, &Axis::input);
  int64_t covered = dtype->size;
  for (const Axis &axis : axes)
    covered += axis.input <= covered ? reachOf(axis) : 0;
  return std::cmp_less(covered, input->size);
}

} // namespace ckpt
