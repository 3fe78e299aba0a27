#include "Passes/Leftovers.h"

#include "Data/Concat.h"
#include "Data/View.h"
#include "IR/Losses.h"
#include "IR/Views.h"
#include "IR/Walk.h"
#include "Rules/Keys/Aliasing.h"

#include <map>
#include <set>

namespace ckpt {
namespace {

/// The elements of a tensor as unbroken runs of one length, which its outer axes place.
struct Runs {
  explicit Runs(const Tensor &tensor) {
    for (size_t axis = 0; axis < tensor.shape.size(); ++axis)
      if (tensor.shape[axis] > 1 && tensor.strides[axis] > 0)
        outer.push_back(axis);
    llvm::stable_sort(outer,
                      [&](size_t a, size_t b) { return tensor.strides[a] < tensor.strides[b]; });
    for (; !outer.empty() && tensor.strides[outer[0]] <= length; outer.erase(outer.begin()))
      length += (tensor.shape[outer[0]] - 1) * tensor.strides[outer[0]];
    for (int64_t span = length; size_t axis : outer) {
      apart &= tensor.strides[axis] >= span;
      span += (tensor.shape[axis] - 1) * tensor.strides[axis];
      count = llvm::SaturatingMultiply<uint64_t>(count, tensor.shape[axis]);
    }
  }

  SmallVector<size_t> outer; ///< The innermost first.
  int64_t length = 1;
  uint64_t count = 1;
  bool apart = true; ///< No two of them overlap.
};

void appendRuns(const Tensor &tensor, std::vector<ByteRange> &ranges) {
  Runs runs(tensor);
  for (uint64_t number = 0; number < runs.count; ++number) {
    uint64_t first = tensor.offset;
    for (uint64_t rest = number; size_t axis : runs.outer) {
      first += rest % tensor.shape[axis] * tensor.strides[axis];
      rest /= tensor.shape[axis];
    }
    ranges.push_back({first * tensor.dtype->size, (first + runs.length) * tensor.dtype->size});
  }
}

class Compactor {
public:
  Compactor(Graph &graph, Storage &storage, Report &report)
      : graph(graph), storage(storage), report(report) {}

  Error run(ArrayRef<Node *> users) {
    SmallVector<Tensor *> tensors, empty;
    SmallVector<std::pair<Storage *, Tensor *>> windows;
    for (Node *user : users) {
      auto *tensor = dyn_cast<Tensor>(user);
      if (auto *window = dyn_cast<Storage>(user))
        windows.emplace_back(window, tensor = graph.tensor(window, *window->dtype, 0,
                                                           static_cast<int64_t>(window->count), 1));
      (tensor->elementCount() > 0 ? tensors : empty).push_back(tensor);
    }
    llvm::stable_sort(tensors, [](Tensor *a, Tensor *b) { return a->reach() < b->reach(); });
    for (ArrayRef<Tensor *> rest = tensors; !rest.empty();) {
      ByteRange range = rest[0]->reach();
      size_t count = 1;
      for (; count < rest.size() && rest[count]->reach().begin <= range.end; ++count)
        range.end = std::max(range.end, rest[count]->reach().end);
      TRY(keep(rest.take_front(count), range));
      rest = rest.drop_front(count);
    }
    for (Tensor *tensor : empty)
      move(*tensor, storageOf(graph.make<SourceData>("")), 0);
    for (auto [window, tensor] : windows)
      std::tie(window->operands[0], window->offset) = std::pair(tensor->storage(), tensor->offset);
    return Error::success();
  }

private:
  /// Gives tensors that overlap or touch, over `range`, a storage without the other elements.
  Error keep(ArrayRef<Tensor *> tensors, ByteRange range) {
    std::map<View, Tensor *> distinct;
    std::vector<ByteRange> used;
    uint64_t scattered = 0, widest = 1;
    unit = tensors[0]->dtype;
    for (Tensor *tensor : tensors) {
      if (!distinct.try_emplace(viewOf(*tensor), tensor).second)
        continue;
      if (uint64_t count = Runs(*tensor).count; count == 1)
        used.push_back(tensor->reach());
      else
        scattered = llvm::SaturatingAdd(scattered, count);
      widest = std::max<uint64_t>(widest, tensor->dtype->size);
      unit = tensor->dtype->size < unit->size ? tensor->dtype : unit;
    }
    used = mergeRanges(used);
    if (used != std::vector{range}) {
      constexpr uint64_t mostRuns = 1 << 20;
      if (distinct.size() == 1 && Runs(*tensors[0]).apart)
        return gatherEach(tensors);
      if (scattered > mostRuns) {
        report.refuse(losses::sharedStorage,
                      "this tensor is interleaved with others in a storage that holds removed "
                      "elements too; it can leave those behind only as a copy that shares nothing",
                      tensors[0]);
        return gatherEach(tensors);
      }
      TRY(graph.budget.spend(scattered, "the rows of its views"));
      for (Tensor *tensor : llvm::make_second_range(distinct))
        appendRuns(*tensor, used);
      used = mergeRanges(std::move(used));
    }
    if (used == std::vector{ByteRange{0, storage.bytes()}})
      return Error::success();
    // The gaps become zeros, which keeps the strides and so the sharing.
    uint64_t start = llvm::alignDown(range.begin, widest), at = start;
    const Data *zero = graph.make<SourceData>(graph.keep(std::string(unit->size, '\0')));
    std::vector<const Data *> parts;
    for (auto [begin, end] : used) {
      if (at < begin)
        parts.push_back(row(zero, {0, begin - at}, 0));
      parts.push_back(row(storage.data, {begin, at = end}, 1));
    }
    Storage *cut =
        storageOf(parts.size() == 1 ? parts[0]
                                    : graph.make<ConcatData>(graph.keep<const Data *>(parts),
                                                             shapeOf({start, at})));
    for (Tensor *tensor : tensors)
      move(*tensor, cut, tensor->offset - static_cast<int64_t>(start / tensor->dtype->size));
    return Error::success();
  }

  /// Gives each view a storage with its runs side by side.
  Error gatherEach(ArrayRef<Tensor *> tensors) {
    std::map<View, Storage *> made;
    for (Tensor *tensor : tensors) {
      Storage *&gathered = made[viewOf(*tensor)];
      Runs runs(*tensor);
      SmallVector<int64_t> shape{runs.length}, strides{1}, newStrides(tensor->strides);
      int64_t count = runs.length;
      for (size_t axis : runs.outer) {
        shape.insert(shape.begin(), tensor->shape[axis]);
        strides.insert(strides.begin(), std::exchange(newStrides[axis], count));
        if (llvm::MulOverflow(count, tensor->shape[axis], count))
          return fail("a size overflows");
      }
      if (!gathered)
        gathered = storageOf(graph.tensor(&storage, *tensor->dtype, tensor->offset, shape, strides)
                                 ->elements(graph));
      tensor->strides = graph.keep<int64_t>(newStrides);
      move(*tensor, gathered, 0);
    }
    return Error::success();
  }

  ArrayRef<int64_t> shapeOf(ByteRange range) {
    return graph.keep<int64_t>(static_cast<int64_t>(range.size() / unit->size));
  }

  const Data *row(const Data *data, ByteRange range, int64_t stride) {
    return graph.make<ViewData>(data, *unit, static_cast<int64_t>(range.begin / unit->size),
                                shapeOf(range), graph.keep<int64_t>(stride));
  }

  Storage *storageOf(const Data *data) {
    Storage *made = graph.clone(storage);
    made->data = data;
    made->count = data->size / storage.dtype->size;
    return made;
  }

  void move(Tensor &tensor, Storage *to, int64_t offset) {
    tensor.operands[0] = to;
    tensor.offset = offset;
    report.change("compact", "a tensor left the storage that it shared with removed elements",
                  &tensor);
  }

  Graph &graph;
  Storage &storage;
  Report &report;
  /// The narrowest element among the tensors being kept.
  const DType *unit = nullptr;
};

bool hasLostUser(ArrayRef<Node *> before, ArrayRef<Node *> after) {
  if (before == after)
    return false;
  llvm::DenseSet<Node *> nodes(llvm::from_range, after);
  std::set<View> views;
  for (Node *user : after)
    if (auto *tensor = dyn_cast<Tensor>(user))
      views.insert(viewOf(*tensor));
  return llvm::any_of(before, [&](Node *user) {
    return isa<Tensor>(user) ? !views.contains(viewOf(*cast<Tensor>(user))) : !nodes.contains(user);
  });
}

} // namespace

StorageUsers::StorageUsers(Graph &graph) {
  walk(graph, [&](Node &node) {
    anyTensor |= isTensorLike(&node) || isa<Storage>(node);
    forEachEdge(node, [&](Value *edge) {
      if (auto *storage = dyn_cast<Storage>(edge); storage && !storage->base())
        byStorage[storage].push_back(
            isa<Tensor, Storage>(node) && node.operands[0] == storage ? &node : storage);
    });
  });
}

Error removeLeftovers(Graph &graph, const StorageUsers &before, const StorageUsers &after,
                      Report &report) {
  for (const auto &[storage, users] : after.byStorage) {
    const auto *old = before.byStorage.find(storage);
    // PyTorch cannot take a view of a packed type.
    if (old != before.byStorage.end() && storage->dtype->packed == 1 &&
        !llvm::is_contained(users, storage) && hasLostUser(old->second, users))
      TRY(Compactor(graph, *storage, report).run(users));
  }
  return Error::success();
}

} // namespace ckpt
