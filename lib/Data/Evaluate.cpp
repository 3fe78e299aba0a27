#include "Data/Evaluate.h"

#include "Data/TileEvaluator.h"
#include "Support/Errors.h"
#include "Support/Mirror.h"
#include "Support/Streams.h"
#include "Support/Text.h"

namespace ckpt {
namespace {

/// Anything smaller is computed by one thread, while another writes what came before.
constexpr uint64_t worthAllCores = 2 << 20;

bool isTiny(const SourceData &source) {
  return source.size <= ReadLog::forgottenBytes && !source.deflated;
}

Expected<uint32_t> writeSource(raw_ostream &out, const SourceData &source, ReadLog &log) {
  uint32_t crc = 0;
  auto sum = [&](StringRef chunk) { crc = updateCrc(crc, chunk); };
  if (isTiny(source)) {
    sum(source.stored);
    out << source.stored;
    doneReading(source.stored);
  } else if (source.deflated) {
    CallbackStream inflated([&](StringRef chunk) {
      sum(chunk);
      out << chunk;
    });
    if (Error error = inflateTo(inflated, source.stored, source.size))
      return within(placeOf(source), std::move(error));
  } else {
    writeMapped(out, source.stored, sum);
  }
  TRY(confirmCrc(source, crc, log));
  return crc;
}

/// A tile of a transpose holds whole rows if it can. A part of a row would cost a pass over the
/// input of its own, and vectors turn rows in groups.
uint64_t writtenTileBytes(const Data &data) {
  constexpr uint64_t rowsInGroup = 16;
  uint64_t most = tileBytesOf(data);
  const auto *origin = dyn_cast<Operation>(originOf(data).first);
  if (!origin || origin->readsInOrder || origin->dtype != data.dtype || origin->size <= most)
    return most;
  uint64_t rowBytes = origin->size / origin->shape[0];
  return rowBytes > most / rowsInGroup ? most : llvm::alignDown(most, rowBytes * rowsInGroup);
}

/// One request for all of it takes far less time than one for each page.
void fetchAhead(const Data &data) {
  SmallVector<StringRef> wanted;
  for (const auto &[source, ranges] : rangesNeeded(data, {0, data.size}))
    for (ByteRange range : ranges)
      wanted.push_back(source->deflated ? source->stored
                                        : source->stored.slice(range.begin, range.end));
  fetchFromMirror(wanted);
}

} // namespace

std::string placeOf(const SourceData &source) {
  return "record " + quote(source.record) + atByte(source.stored);
}

Error checkCrc(const SourceData &source, ReadLog &log) {
  if (!log.needsCheck(source))
    return Error::success();
  if (isTiny(source)) {
    uint32_t crc = updateCrc(0, source.stored);
    doneReading(source.stored);
    return confirmCrc(source, crc, log);
  }
  llvm::raw_null_ostream nowhere;
  nowhere.SetUnbuffered();
  return writeSource(nowhere, source, log).takeError();
}

Expected<uint32_t> writeData(raw_ostream &out, const Data &data, ReadLog &log) {
  if (usesMirror())
    fetchAhead(data);
  auto [origin, start] = originOf(data);
  const auto *source = dyn_cast<SourceData>(origin);
  if (source && source->size == data.size)
    return writeSource(out, *source, log);
  if (source && !source->deflated) {
    TRY(checkCrc(*source, log));
    return writeSource(out, SourceData(source->stored.substr(start, data.size)), log);
  }
  uint32_t crc = 0;
  TRY(TileEvaluator::run(log, [&](TileEvaluator &evaluator) -> Error {
    if (computes(&data) && cast<Operation>(data).readsInOrder && data.size >= worthAllCores)
      return evaluator.forEachTile(data, [&](StringRef tile) {
        crc = updateCrc(crc, tile);
        writeAtOnce(out, tile);
      });
    for (uint64_t offset = 0, step = writtenTileBytes(data); offset < data.size; offset += step)
      TRY(writeComposed(out, std::min(step, data.size - offset),
                        [&](MutableArrayRef<char> tile) -> Error {
                          TRY(evaluator.read(data, offset, tile));
                          crc = updateCrc(crc, {tile.data(), tile.size()});
                          return Error::success();
                        }));
    return Error::success();
  }));
  return crc;
}

Expected<bool> anyTile(const Data &data, ReadLog &log, function_ref<bool(StringRef)> accepts) {
  constexpr uint64_t firstBytes = 256;
  bool accepted = false;
  TRY(TileEvaluator::run(log, [&](TileEvaluator &evaluator) -> Error {
    std::vector<char> tile;
    for (uint64_t offset = 0; offset < data.size && !accepted; offset += tile.size()) {
      tile.resize(std::min(std::clamp(offset, firstBytes, tileBytesOf(data)), data.size - offset));
      TRY(evaluator.read(data, offset, tile));
      accepted = accepts({tile.data(), tile.size()});
    }
    return Error::success();
  }));
  return accepted;
}

Error forEachPair(const Data &a, const Data &b, ReadLog &log,
                  function_ref<bool(StringRef, StringRef)> use) {
  uint64_t unitA = a.dtype->size, unitB = b.dtype->size, total = a.size / unitA;
  uint64_t step = std::max(tileBytesOf(a), tileBytesOf(b)) / std::max(unitA, unitB);
  return TileEvaluator::run(log, [&](TileEvaluator &evaluator) -> Error {
    std::vector<char> tile;
    bool goesOn = true;
    for (uint64_t first = 0; first < total && goesOn; first += step) {
      uint64_t end = std::min(first + step, total);
      tile.resize((end - first) * unitA);
      TRY(evaluator.read(a, first * unitA, tile));
      TRY(evaluator.borrow(b, {first * unitB, end * unitB}, [&](StringRef other) {
        goesOn = use({tile.data(), tile.size()}, other);
      }));
    }
    return Error::success();
  });
}

Expected<bool> haveSameBytes(const Data &a, const Data &b, ReadLog &log) {
  bool same = true;
  TRY(forEachPair(a, b, log,
                  [&](StringRef first, StringRef second) { return same = first == second; }));
  return same;
}

Expected<std::string> readData(const Data &data, ReadLog &log) {
  std::string bytes(data.size, '\0');
  TRY(TileEvaluator::run(log, [&](TileEvaluator &evaluator) {
    return evaluator.read(data, 0, {bytes.data(), bytes.size()});
  }));
  return bytes;
}

} // namespace ckpt
