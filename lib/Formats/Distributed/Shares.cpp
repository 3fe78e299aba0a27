#include "Formats/Distributed/Shares.h"

#include "Data/View.h"
#include "Rules/Functions/TensorArithmetic.h"
#include "Rules/Functions/TensorEdits.h"
#include "Support/Text.h"

#include "llvm/ADT/SmallVectorExtras.h"
#include "llvm/ADT/StringSwitch.h"

namespace ckpt {
namespace {

struct Run {
  int64_t start, length;
};

/// The indices of one dimension that a rank holds, in the order in which it holds them.
using Runs = SmallVector<Run, 1>;

int64_t lengthOf(const Runs &runs) {
  return llvm::sum_of(llvm::map_range(runs, [](Run run) { return run.length; }));
}

/// As `torch.chunk`: the last of the pieces can be short or empty.
Runs chunkOf(const Runs &runs, int64_t count, int64_t index) {
  int64_t left = llvm::divideCeilSigned(lengthOf(runs), count), skipped = left * index;
  Runs piece;
  for (auto [start, length] : runs) {
    int64_t passed = std::min(skipped, length), taken = std::min(left, length - passed);
    if (taken > 0)
      piece.push_back({start + passed, taken});
    skipped -= passed;
    left -= taken;
  }
  return piece;
}

Expected<SmallVector<int64_t>> naturals(Value *value) {
  auto numbers = integersOf(value);
  if (!numbers || numbers->size() > limits::tensorRank ||
      llvm::any_of(*numbers, [](int64_t number) { return number < 0 || number > INT64_MAX / 4; }))
    return fail("its size or its placement is malformed");
  return *numbers;
}

/// In pairs, so that the expression stays shallow.
Expected<Tensor *> reduce(Graph &graph, Elementwise function, ArrayRef<Tensor *> terms) {
  if (terms.size() == 1)
    return terms[0];
  Value *halves[] = {TRY(reduce(graph, function, terms.take_front(terms.size() / 2))),
                     TRY(reduce(graph, function, terms.drop_front(terms.size() / 2)))};
  return combine(graph, function, halves);
}

} // namespace

Error Shares::add(RankFolder &folder, Table share, StringRef name) {
  Graph &graph = folder.graph;
  SmallVector<int64_t> size = TRY(naturals(share.get("shape")));
  StringRef how = textOf(share.get("reduction")).value_or("");
  int64_t count = intOf(share.get("terms")).value_or(1);
  if (terms.empty())
    std::tie(shape, reduction, termCount) = std::tuple(size, how, count);
  if (shape != size || reduction != how || termCount != count)
    return fail("{0} gives it another size or placement than the ranks before it", quote(name));
  std::vector<TensorBlock> &blocks = terms[intOf(share.get("term")).value_or(0)];
  for (Value *held : cast<List>(share.get("blocks"))->values()) {
    Table block = Table::of(held);
    const Operation *local = TRY(folder.elementsOf(block.get("tensor"), name));
    dtype = dtype ? dtype : local->dtype;
    if (Value *offsets = block.get("offsets"))
      blocks.push_back({graph.keep<int64_t>(TRY(naturals(offsets))), local, name});
    else
      TRY(place(graph, *local, *elementsOf(block.get("cuts")), name, blocks));
  }
  return Error::success();
}

Error Shares::place(Graph &graph, const Operation &local, ArrayRef<Value *> cuts, StringRef file,
                    std::vector<TensorBlock> &blocks) const {
  SmallVector<Runs> held;
  for (int64_t extent : shape)
    held.push_back(Runs(extent > 0, {0, extent}));
  for (Value *cut : cuts) {
    SmallVector<int64_t> numbers = TRY(naturals(cut));
    int64_t axis = numbers[0], count = numbers[1], index = numbers[2], stripes = numbers[3];
    if (axis >= std::ssize(shape) || index >= count)
      return fail("its placement in {0} is malformed", quote(file));
    TRY(graph.budget.spend(llvm::SaturatingMultiply<uint64_t>(stripes, 1 + held[axis].size()),
                           "its strided shards"));
    Runs runs;
    for (int64_t stripe = 0; stripe < stripes; ++stripe)
      llvm::append_range(runs, chunkOf(chunkOf(held[axis], stripes, stripe), count, index));
    held[axis] = runs;
  }
  SmallVector<int64_t> expected = llvm::map_to_vector(held, lengthOf);
  if (local.size == 0 && llvm::is_contained(expected, 0))
    return Error::success();
  if (local.shape != ArrayRef(expected))
    return fail("{0} holds tensor<{1}> of it, where its placement asks for tensor<{2}>",
                quote(file), typeName(local.shape, *local.dtype), typeName(expected, *local.dtype));

  // Each choice of one run from every dimension is a block.
  uint64_t count = 1;
  for (const Runs &runs : held)
    count *= runs.size();
  TRY(graph.budget.spend(llvm::SaturatingMultiply(count, 1 + shape.size()), "its strided shards"));
  SmallVector<int64_t> choice(shape.size()), inLocal(shape.size());
  for (; count > 0; --count) {
    SmallVector<int64_t> offsets, extents;
    for (auto [runs, chosen] : llvm::zip(held, choice)) {
      offsets.push_back(runs[chosen].start);
      extents.push_back(runs[chosen].length);
    }
    blocks.push_back({graph.keep<int64_t>(offsets), boxOf(graph, local, inLocal, extents), file});
    for (size_t axis = 0; axis < shape.size(); choice[axis] = 0, inLocal[axis++] = 0) {
      inLocal[axis] += extents[axis];
      if (++choice[axis] < std::ssize(held[axis]))
        break;
    }
  }
  return Error::success();
}

std::vector<uint64_t> Shares::identity() const {
  std::vector<uint64_t> numbers(shape.begin(), shape.end());
  numbers.push_back(reinterpret_cast<uintptr_t>(dtype));
  llvm::append_range(numbers, reduction);
  for (const auto &[term, blocks] : terms)
    for (const TensorBlock &block : blocks) {
      const Data *data = block.elements;
      for (; isa<ViewData>(data); data = cast<ViewData>(data)->input) {
        const auto &view = *cast<ViewData>(data);
        llvm::append_range(numbers, llvm::concat<const int64_t>(ArrayRef(view.offset), view.shape,
                                                                view.strides, block.offsets));
      }
      numbers.push_back(reinterpret_cast<uintptr_t>(data));
    }
  return numbers;
}

Expected<Tensor *> Shares::join(Graph &graph) const {
  if (!dtype || std::cmp_not_equal(terms.size(), termCount))
    return llvm::make_error<Hole>("the files hold only some of the ranks' parts of it");
  SmallVector<Tensor *> wholes;
  for (const auto &[term, blocks] : terms)
    wholes.push_back(TRY(assembleTensor(graph, *dtype, shape, blocks)));
  if (wholes.size() == 1)
    return wholes[0];
  using enum Elementwise;
  auto function = llvm::StringSwitch<std::optional<Elementwise>>(reduction)
                      .Cases({"sum", "avg"}, Add)
                      .Case("product", Multiply)
                      .Case("min", Minimum)
                      .Case("max", Maximum)
                      .Default(std::nullopt);
  if (!function)
    return fail("its ranks' parts are to be reduced by {0}, which is unknown", quote(reduction));
  Tensor *result = TRY(reduce(graph, *function, wholes));
  if (reduction == "avg")
    result = TRY(combine(graph, Divide, {result, graph.integer(termCount)}));
  return castTensor(graph, *result, *dtype);
}

} // namespace ckpt
