#include "Data/TileEvaluator.h"

#include "Data/Evaluate.h"
#include "Support/Errors.h"
#include "Support/Limits.h"
#include "Support/Streams.h"

#include "llvm/ADT/ScopeExit.h"

namespace ckpt {
namespace {

/// A view that permutes passes over the whole of its input for each tile, so tiles are large.
constexpr uint64_t permutedTileBytes = 16 << 20;
/// Otherwise they do better to stay in the cache.
constexpr uint64_t orderedTileBytes = 1 << 20;

/// Permutations of permutations would compute their inputs exponentially often. An input that has
/// been computed so many times over, and so many bytes more, goes into a temporary file.
constexpr uint64_t mostPasses = 16, spareBytes = 16 << 20;

} // namespace

Error TileEvaluator::run(ReadLog &log, function_ref<Error(TileEvaluator &)> work) {
  TileEvaluator evaluator(log);
  TRY(work(evaluator));
  for (auto &[source, sum] : evaluator.sums)
    if (log.needsCheck(*source)) {
      evaluator.sumUpTo(*source, sum, source->size);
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
  const auto *operation = dyn_cast<Operation>(origin);
  if (!operation ||
      (computed[origin] += range.size()) / mostPasses > origin->size + spareBytes / mostPasses) {
    StringRef bytes = operation ? TRY(spooled(*origin)).slice(range.begin, range.end)
                                : TRY(open(cast<SourceData>(*origin), range));
    use(bytes);
    doneReading(bytes);
    return Error::success();
  }
  SmallVector<char, 0> buffer;
  if (!buffers.empty()) {
    buffer = std::move(buffers.back());
    buffers.pop_back();
  }
  llvm::scope_exit giveBack([&] { buffers.push_back(std::move(buffer)); });
  ByteRange whole = wholeElements(*operation, range);
  buffer.clear();
  buffer.resize_for_overwrite(whole.size());
  TRY(operation->compute(*this, whole.begin, buffer));
  use({buffer.data() + (range.begin - whole.begin), range.size()});
  return Error::success();
}

Expected<StringRef> TileEvaluator::open(const SourceData &source, ByteRange range) {
  if (source.deflated)
    return TRY(spooled(source)).slice(range.begin, range.end);
  if (source.size <= ReadLog::forgottenBytes)
    TRY(checkCrc(source, log));
  else if (log.needsCheck(source))
    sumUpTo(source, sums[&source], range.end);
  return source.stored.slice(range.begin, range.end);
}

void TileEvaluator::sumUpTo(const SourceData &source, Sum &sum, uint64_t end) {
  forEachChunk(source.stored.slice(sum.position, end), [&](StringRef chunk) {
    sum = {sum.position + chunk.size(), updateCrc(sum.crc, chunk)};
  });
}

Expected<StringRef> TileEvaluator::spooled(const Data &data) {
  if (auto known = files.find(&data); known != files.end())
    return known->second->bytes();
  auto file = TRY(MappedFile::spool([&](raw_ostream &out) -> Error {
    if (isa<SourceData>(data))
      return writeData(out, data, log).takeError();
    for (uint64_t at = 0, step = tileBytesOf(data); at < data.size; at += step)
      TRY(writeComposed(out, std::min(step, data.size - at),
                        [&](MutableArrayRef<char> tile) { return read(data, at, tile); }));
    return Error::success();
  }));
  return (files[&data] = std::move(file))->bytes();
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
