#include "Data/TileEvaluator.h"

#include "Data/Evaluate.h"
#include "Support/Errors.h"
#include "Support/Limits.h"
#include "Support/Streams.h"
#include "Support/Threads.h"

#include "llvm/ADT/MapVector.h"
#include "llvm/ADT/ScopeExit.h"

#include <map>

namespace ckpt {
namespace {

/// A view that permutes passes over the whole of its input for each tile, so tiles are large.
constexpr uint64_t permutedTileBytes = 16 << 20;
/// Otherwise they do better to stay in the cache.
constexpr uint64_t orderedTileBytes = 1 << 20;

/// Permutations of permutations would compute their inputs exponentially often. An input that has
/// been computed so many times over, and so many bytes more, is kept.
constexpr uint64_t mostPasses = 16, spareBytes = 16 << 20;
/// What is kept beyond this goes into temporary files.
constexpr uint64_t keptInMemory = 16 << 20;

/// How far the CRC of a source has been summed. That happens as it is read, and is in the cache.
struct Sum {
  void add(StringRef next) {
    position += next.size();
    crc = updateCrc(crc, next);
  }
  void extendTo(const SourceData &source, uint64_t end) {
    forEachChunk(source.stored.slice(position, end), [&](StringRef chunk) { add(chunk); });
  }

  uint64_t position = 0;
  uint32_t crc = 0;
};

struct Kept {
  /// Held by the thread that computes it.
  std::mutex mutex;
  std::optional<StringRef> bytes;
  SmallVector<char, 0> memory;
  std::unique_ptr<MappedFile> file;
};

} // namespace

struct TileEvaluator::Shared {
  std::mutex summing, mutex;
  llvm::MapVector<const SourceData *, Sum> sums;
  std::map<const Data *, Kept> kept;
  uint64_t keptBytes = 0;
  llvm::DenseMap<const Data *, std::shared_ptr<const Data>> expansions;
  /// How many bytes of each operation have been computed to be borrowed.
  llvm::DenseMap<const Data *, uint64_t> computed;
};

Error TileEvaluator::run(ReadLog &log, function_ref<Error(TileEvaluator &)> work) {
  Shared shared;
  TileEvaluator evaluator(log, shared);
  TRY(work(evaluator));
  for (auto &[source, sum] : shared.sums)
    if (log.needsCheck(*source)) {
      sum.extendTo(*source, source->size);
      TRY(confirmCrc(*source, sum.crc, log));
    }
  return Error::success();
}

Error TileEvaluator::read(const Data &data, uint64_t offset, MutableArrayRef<char> tile) {
  auto [origin, start] = originOf(data);
  ByteRange range{start + offset, start + offset + tile.size()};
  const auto *operation = dyn_cast<Operation>(origin);
  if (operation && wholeElements(*operation, range) == range)
    return tile.empty() ? Error::success() : operation->compute(*this, range.begin, tile);
  char *next = tile.data();
  for (uint64_t at = range.begin; at < range.end; at += limits::chunkBytes)
    TRY(borrow(*origin, {at, std::min(at + limits::chunkBytes, range.end)},
               [&](StringRef bytes) { next = llvm::copy(bytes, next); }));
  return Error::success();
}

Error TileEvaluator::borrow(const Data &data, ByteRange range, function_ref<void(StringRef)> use) {
  auto [origin, start] = originOf(data);
  range = {start + range.begin, start + range.end};
  if (const auto *deferred = dyn_cast<DeferredData>(origin))
    return borrow(*TRY(expanded(*deferred)), range, use);
  const auto *operation = dyn_cast<Operation>(origin);
  if (!operation || isWorthKeeping(*operation, range)) {
    StringRef bytes = operation ? TRY(kept(*origin)).slice(range.begin, range.end)
                                : TRY(open(cast<SourceData>(*origin), range));
    use(bytes);
    doneReading(bytes);
    return Error::success();
  }
  SmallVector<char, 0> buffer = takeBuffer();
  llvm::scope_exit giveBack([&] { buffers.push_back(std::move(buffer)); });
  ByteRange whole = wholeElements(*operation, range);
  buffer.resize_for_overwrite(whole.size());
  TRY(operation->compute(*this, whole.begin, buffer));
  use({buffer.data() + (range.begin - whole.begin), range.size()});
  return Error::success();
}

Error TileEvaluator::borrowCached(const Data &data, ByteRange range,
                                  function_ref<void(StringRef)> use) {
  auto [origin, start] = originOf(data);
  const auto *source = dyn_cast<SourceData>(origin);
  if (!source || source->deflated || source->size <= ReadLog::forgottenBytes)
    return borrow(data, range, use);
  SmallVector<char, 0> buffer = takeBuffer();
  llvm::scope_exit giveBack([&] { buffers.push_back(std::move(buffer)); });
  buffer.resize_for_overwrite(range.size());
  uint64_t begin = start + range.begin;
  if (!copyFromFile(source->stored.substr(begin, range.size()), buffer.data()))
    return borrow(data, range, use);
  StringRef bytes(buffer.data(), buffer.size());
  if (log.needsCheck(*source)) {
    std::scoped_lock lock(shared.summing);
    Sum &sum = shared.sums[source];
    sum.extendTo(*source, begin);
    sum.add(bytes.substr(sum.position - begin));
  }
  use(bytes);
  return Error::success();
}

SmallVector<char, 0> TileEvaluator::takeBuffer() {
  SmallVector<char, 0> buffer;
  if (!buffers.empty()) {
    buffer = std::move(buffers.back());
    buffers.pop_back();
  }
  buffer.clear();
  return buffer;
}

Expected<StringRef> TileEvaluator::whole(const Data &data) {
  auto [origin, start] = originOf(data);
  const auto *source = dyn_cast<SourceData>(origin);
  return source ? open(*source, {start, start + data.size}) : kept(data);
}

Error TileEvaluator::forEachTile(const Data &data, function_ref<void(StringRef)> consume) {
  const auto *operation = dyn_cast<Operation>(&data);
  bool isShared = operation && operation->readsInOrder && !operation->isKept;
  uint64_t step = isShared ? limits::chunkBytes : tileBytesOf(data);
  uint64_t count = llvm::divideCeil(data.size, step);
  struct Worker {
    TileEvaluator evaluator;
    SmallVector<char, 0> tile;
  };
  std::vector<Worker> workers(isShared ? threadsFor(count) : 1, {{log, shared}});
  return runInTurns(
      count, workers.size(),
      [&](size_t worker, uint64_t index) {
        auto &[evaluator, tile] = workers[worker];
        tile.resize_for_overwrite(std::min(step, data.size - index * step));
        return evaluator.read(data, index * step, tile);
      },
      [&](size_t worker) { consume({workers[worker].tile.data(), workers[worker].tile.size()}); });
}

Error TileEvaluator::share(uint64_t tasks, function_ref<Error(TileEvaluator &, uint64_t)> work) {
  // More would release the pages of a source from under one another.
  constexpr size_t mostThreads = 4;
  std::vector<TileEvaluator> evaluators(std::min(threadsFor(tasks), mostThreads), {log, shared});
  return runInAnyOrder(tasks, evaluators.size(), [&](size_t thread, uint64_t task) {
    return work(evaluators[thread], task);
  });
}

Expected<const Data *> TileEvaluator::expanded(const DeferredData &data) {
  std::scoped_lock lock(shared.mutex);
  std::shared_ptr<const Data> &expansion = shared.expansions[&data];
  if (!expansion)
    expansion = TRY(data.expand());
  return expansion.get();
}

Expected<StringRef> TileEvaluator::open(const SourceData &source, ByteRange range) {
  if (source.deflated)
    return TRY(kept(source)).slice(range.begin, range.end);
  if (source.size <= ReadLog::forgottenBytes) {
    TRY(checkCrc(source, log));
  } else if (log.needsCheck(source)) {
    std::scoped_lock lock(shared.summing);
    shared.sums[&source].extendTo(source, range.end);
  }
  return source.stored.slice(range.begin, range.end);
}

bool TileEvaluator::isWorthKeeping(const Operation &operation, ByteRange range) {
  if (operation.isKept)
    return true;
  std::scoped_lock lock(shared.mutex);
  return (shared.computed[&operation] += range.size()) / mostPasses >
         operation.size + spareBytes / mostPasses / operation.effort();
}

Expected<StringRef> TileEvaluator::kept(const Data &data) {
  std::unique_lock listing(shared.mutex);
  Kept &entry = shared.kept[&data];
  listing.unlock();
  std::scoped_lock computing(entry.mutex);
  if (entry.bytes)
    return *entry.bytes;
  auto produce = [&](raw_ostream &out) -> Error {
    if (isa<SourceData>(data))
      return writeData(out, data, log).takeError();
    for (uint64_t at = 0, step = tileBytesOf(data); at < data.size; at += step)
      TRY(writeComposed(out, std::min(step, data.size - at),
                        [&](MutableArrayRef<char> tile) { return read(data, at, tile); }));
    return Error::success();
  };
  listing.lock();
  bool fits = data.size <= (keptInMemory - shared.keptBytes) / 2;
  shared.keptBytes += fits ? data.size : 0;
  listing.unlock();
  if (!fits) {
    entry.file = TRY(MappedFile::spool(produce));
    return entry.bytes.emplace(entry.file->bytes());
  }
  entry.memory.clear();
  llvm::raw_svector_ostream out(entry.memory);
  TRY(produce(out));
  return entry.bytes.emplace(out.str());
}

uint64_t tileBytesOf(const Data &data) {
  const auto *operation = dyn_cast<Operation>(&data);
  return !operation || operation->readsInOrder ? orderedTileBytes : permutedTileBytes;
}

std::pair<const Data *, uint64_t> originOf(const Data &data) {
  std::pair<const Data *, uint64_t> origin{&data, 0};
  while (const auto *operation = dyn_cast<Operation>(origin.first)) {
    std::optional<uint64_t> start = operation->runStart();
    if (!start)
      break;
    origin = {operation->inputs()[0], origin.second + *start};
  }
  return origin;
}

Error confirmCrc(const SourceData &source, uint32_t crc, ReadLog &log) {
  if (source.crc && *source.crc != crc)
    return fail("{0} is damaged: its CRC is {1:x-8}, but the archive says {2:x-8}", placeOf(source),
                crc, *source.crc);
  log.noteChecked(source);
  return Error::success();
}

} // namespace ckpt
