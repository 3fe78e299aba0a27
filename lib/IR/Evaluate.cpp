#include "IR/Evaluate.h"

#include "IR/Element.h"
#include "IR/Gather.h"
#include "Support/Errors.h"
#include "Support/Limits.h"
#include "Support/MappedFile.h"
#include "Support/Streams.h"
#include "Support/Text.h"

#include "llvm/ADT/DenseMap.h"

#include <cstring>

namespace ckpt {
namespace {

/// A transposition passes over the whole of its input for each piece, so pieces are large.
constexpr uint64_t pieceBytes = 16 << 20;
/// One edit that reads its input in order does better with pieces that stay in the cache.
constexpr uint64_t smallPieceBytes = 1 << 20;

Expected<uint32_t> writeSource(raw_ostream &out, const SourceData &source) {
  uint32_t crc = 0;
  auto sum = [&](StringRef chunk) { crc = updateCrc(crc, chunk); };
  if (source.deflated) {
    CallbackStream inflated([&](StringRef chunk) {
      sum(chunk);
      out << chunk;
    });
    TRY(within(placeOf(source), inflateTo(inflated, source.stored, source.size)));
  } else {
    writeMapped(out, source.stored, sum);
  }
  if (source.crc && *source.crc != crc)
    return fail("{0} is damaged: its CRC is {1:x-8}, but the archive says {2:x-8}", placeOf(source),
                crc, *source.crc);
  source.crc.reset();
  return crc;
}

/// Gives random access to the bytes of an expression.
class Evaluator {
public:
  Error read(const Data &data, uint64_t offset, MutableArrayRef<char> out) {
    switch (data.kind) {
    case Data::Kind::Source:
      return readSource(cast<SourceData>(data), offset, out);
    case Data::Kind::Swap:
      return readSwapped(cast<SwapData>(data), offset, out);
    case Data::Kind::Gather:
      return readGathered(cast<GatherData>(data), offset, out);
    case Data::Kind::Concat:
      return readJoined(cast<ConcatData>(data), offset, out);
    case Data::Kind::Cast:
      return readCast(cast<CastData>(data), offset, out);
    }
    llvm_unreachable("unknown kind of data");
  }

private:
  /// The bytes of a source, checked, and inflated into a temporary file if need be.
  Expected<StringRef> open(const SourceData &source) {
    if (!source.deflated) {
      TRY(checkCrc(source));
      return source.stored;
    }
    std::unique_ptr<MappedFile> &file = inflated[&source];
    if (!file)
      file = TRY(MappedFile::spool(
          [&](raw_ostream &out) { return writeSource(out, source).takeError(); }));
    return file->bytes();
  }

  Error readSource(const SourceData &source, uint64_t offset, MutableArrayRef<char> out) {
    char *next = out.data();
    forEachChunk(TRY(open(source)).substr(offset, out.size()),
                 [&](StringRef chunk) { next = llvm::copy(chunk, next); });
    return Error::success();
  }

  Error readSwapped(const SwapData &swap, uint64_t offset, MutableArrayRef<char> out) {
    TRY(read(*swap.input, offset, out));
    for (size_t at = 0; at + swap.wordSize <= out.size(); at += swap.wordSize)
      std::reverse(out.begin() + at, out.begin() + at + swap.wordSize);
    return Error::success();
  }

  /// A range of `data`: in place if it is a source, and otherwise in `scratch`.
  Expected<StringRef> fetch(const Data &data, uint64_t offset, uint64_t size,
                            std::vector<char> &scratch) {
    if (const auto *source = dyn_cast<SourceData>(&data))
      return TRY(open(*source)).substr(offset, size);
    scratch.resize(size);
    TRY(read(data, offset, scratch));
    return StringRef(scratch.data(), size);
  }

  Error readGathered(const GatherData &view, uint64_t offset, MutableArrayRef<char> out) {
    std::vector<char> scratch;
    return gather(view, offset, out, [&](uint64_t start, uint64_t size) {
      return fetch(*view.input, start, size, scratch);
    });
  }

  Error readJoined(const ConcatData &joined, uint64_t offset, MutableArrayRef<char> out) {
    for (const Data *part : joined.parts) {
      uint64_t skipped = std::min(offset, part->size);
      MutableArrayRef<char> piece = out.take_front(part->size - skipped);
      if (!piece.empty())
        TRY(read(*part, skipped, piece));
      offset -= skipped;
      out = out.drop_front(piece.size());
    }
    return Error::success();
  }

  Error readCast(const CastData &converted, uint64_t offset, MutableArrayRef<char> out) {
    const DType &from = converted.from, &to = converted.to;
    uint64_t first = offset / to.size, total = out.size() / to.size;
    uint64_t step =
        (isa<SourceData>(converted.input) ? limits::chunkBytes : pieceBytes) / from.size;
    std::vector<char> scratch;
    for (uint64_t done = 0; done < total; done += step) {
      uint64_t count = std::min(step, total - done);
      StringRef input =
          TRY(fetch(*converted.input, (first + done) * from.size, count * from.size, scratch));
      converted.overflowed |=
          convertElements(from, input.data(), to, &out[done * to.size], count) > 0;
      doneReading(input);
    }
    return Error::success();
  }

  llvm::DenseMap<const SourceData *, std::unique_ptr<MappedFile>> inflated;
};

} // namespace

std::string placeOf(const SourceData &source) {
  return "record " + quote(source.record) + atByte(source.stored);
}

Error checkCrc(const SourceData &source) {
  llvm::raw_null_ostream nowhere;
  nowhere.SetUnbuffered();
  return source.crc ? writeSource(nowhere, source).takeError() : Error::success();
}

Expected<uint32_t> writeData(raw_ostream &out, const Data &data) {
  if (const auto *source = dyn_cast<SourceData>(&data))
    return writeSource(out, *source);
  const auto *view = dyn_cast<GatherData>(&data);
  if (const auto *whole = view ? dyn_cast<SourceData>(view->input) : nullptr;
      whole && !whole->deflated && isOneRun(*view)) {
    TRY(checkCrc(*whole));
    return writeSource(
        out, SourceData(whole->stored.substr(view->offset * view->elementSize, view->size)));
  }
  uint64_t step = data.depth == 1 && !view ? smallPieceBytes : pieceBytes;
  Evaluator evaluator;
  uint32_t crc = 0;
  for (uint64_t offset = 0; offset < data.size; offset += step)
    TRY(writeComposed(out, std::min(step, data.size - offset),
                      [&](MutableArrayRef<char> piece) -> Error {
                        TRY(evaluator.read(data, offset, piece));
                        crc = updateCrc(crc, {piece.data(), piece.size()});
                        return Error::success();
                      }));
  return crc;
}

Expected<bool> anyPiece(const Data &data, function_ref<bool(StringRef)> accepts) {
  Evaluator evaluator;
  std::vector<char> piece;
  for (uint64_t offset = 0; offset < data.size; offset += piece.size()) {
    piece.resize(std::min(std::clamp<uint64_t>(offset, 256, smallPieceBytes), data.size - offset));
    TRY(evaluator.read(data, offset, piece));
    if (accepts({piece.data(), piece.size()}))
      return true;
  }
  return false;
}

Expected<std::string> readData(const Data &data, uint64_t offset, uint64_t size) {
  std::string bytes(size, '\0');
  TRY(Evaluator().read(data, offset, {bytes.data(), bytes.size()}));
  return bytes;
}

} // namespace ckpt
