#include "Formats/Payloads.h"

#include "Container/ZipFile.h"
#include "Data/Evaluate.h"
#include "Data/Operation.h"
#include "Formats/Formats.h"
#include "IR/Paths.h"
#include "IR/Prefetch.h"
#include "IR/Views.h"
#include "Support/Errors.h"
#include "Support/Limits.h"
#include "Support/Text.h"
#include "Support/Threads.h"

namespace ckpt {

InputPayloads::InputPayloads(Graph &graph) {
  std::vector<const Data *> operations;
  auto add = [&](const Data &data) {
    const auto *source = dyn_cast<SourceData>(&data);
    bytes += source ? source->size : 0;
    if (source && source->crc)
      withCrc.push_back(source);
  };
  // Nearly all data is a source of its own, which needs no walk.
  auto addRoot = [&](const Data *data) {
    if (isa_and_present<SourceData>(data))
      add(*data);
    else
      operations.push_back(data);
  };
  withCrc.reserve(graph.storages().size());
  for (Storage *storage : graph.storages()) {
    prefetchAfter(storage, 2);
    prefetchAfter(storage->data, 2);
    addRoot(storage->data);
  }
  for (Archive *save : graph.archives())
    for (const Archive::Record &record : save->extraRecords)
      addRoot(record.data);
  forEachData(operations, add);
}

static bool readsFrom(const Data &data, const SourceData *source) {
  return llvm::any_of(rangesNeeded(data, {0, data.size}),
                      [&](const SourceRanges &needed) { return needed.source == source; });
}

static Error checkEffort(Graph &graph, uint64_t given) {
  SmallVector<const Data *> roots;
  for (Storage *storage : collect<Storage>(graph))
    roots.push_back(storage->data);
  uint64_t steps = effortOf(roots), most = given * limits::effortRatio + limits::effortSteps;
  if (steps > most)
    return fail("computing the tensors would take {0} steps; the limit for this input is {1}",
                steps, most);
  return Error::success();
}

Error InputPayloads::checkGrowth(Graph &graph) const {
  uint64_t given = bytes + graph.adoptedBytes();
  uint64_t total = 0, most = given * limits::growthRatio + limits::growthBytes;
  std::vector<Storage *> derived;
  for (Storage *storage : graph.storages()) {
    prefetchAfter(storage, 2);
    prefetchAfter(storage->data);
    if (isa_and_present<Operation>(storage->data))
      derived.push_back(storage);
  }
  if (llvm::any_of(derived, [](Storage *storage) { return computes(storage->data); }))
    TRY(checkEffort(graph, given));
  if (formatOf(graph).traits.holdsBareTensors) {
    for (Table tensors = Table::of(graph.saves[0]->root()); Entry entry : tensors.entries())
      if (Tensor *tensor = tensorOf(entry.value))
        total = llvm::SaturatingMultiplyAdd<uint64_t>(tensor->elementCount(), tensor->dtype->size,
                                                      total);
  } else {
    // Bytes that are copied as they are have been charged to the file's budget.
    auto computed = [](ArrayRef<Storage *> storages) {
      uint64_t size = 0;
      for (Storage *storage : storages)
        if (isa_and_present<Operation>(storage->data))
          size = llvm::SaturatingAdd(size, storage->data->size);
      return size;
    };
    // Only those that are left count, but finding them takes a walk.
    total = computed(derived) > most ? computed(collect<Storage>(graph)) : 0;
  }
  if (total > most)
    return fail(
        "tensors that share or repeat their elements would grow to {0} bytes; the limit for "
        "this input is {1}",
        total, most);
  return Error::success();
}

static Error checkAll(ArrayRef<const SourceData *> sources, ReadLog &log) {
  return runInStretches(sources.size(), [&](size_t begin, size_t end) -> Error {
    for (const SourceData *source : sources.slice(begin, end - begin))
      TRY(checkCrc(*source, log));
    return Error::success();
  });
}

Error InputPayloads::checkIfSmall(Graph &graph) const {
  if (bytes > checkedAtOnce || !llvm::errorToBool(checkAll(withCrc, graph.reads)))
    return Error::success();
  for (const SourceData *source : withCrc) {
    Error damage = checkCrc(*source, graph.reads);
    if (!damage)
      continue;
    for (Tensor *tensor : collect<Tensor>(graph))
      if (tensor->storage() && readsFrom(*tensor->storage()->data, source))
        return fail("{0}; it holds the tensor {1}", llvm::toString(std::move(damage)),
                    quote(Paths(graph).to(tensor).value_or("")));
    return damage;
  }
  return Error::success();
}

void InputPayloads::forgoUnneeded(Graph &graph) {
  constexpr uint64_t quickToRead = 1 << 20;
  llvm::DenseMap<const char *, uint64_t> needed;
  for (Storage *storage : withCrc.empty() ? std::vector<Storage *>() : collect<Storage>(graph))
    if (const Data *data = storage->data)
      for (const auto &[source, ranges] : rangesNeeded(*data, {0, data->size}))
        for (ByteRange range : ranges)
          needed[source->stored.data()] += range.size();
  std::erase_if(withCrc, [&](const SourceData *source) {
    uint64_t used = needed.lookup(source->stored.data());
    if (used > 0 && source->size <= 2 * used + quickToRead)
      return false;
    graph.reads.noteChecked(*source);
    return true;
  });
}

Error InputPayloads::checkUnread(Graph &graph) const {
  return bytes <= checkedAtOnce ? Error::success() : checkAll(withCrc, graph.reads);
}

} // namespace ckpt
